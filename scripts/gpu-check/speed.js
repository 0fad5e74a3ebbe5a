// The GPU step, timed in rlr and in TRL.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describeStep, GPU_STEP, timeGpuStep, timeTrl, TRL_SETTINGS } from '../../bench/gpu.js';
import { QWEN_SHAPES, writeQwenShape } from '../../bench/large-model.js';
import { gigabytes } from '../../bench/support.js';
import { atMost, attempt, report, requireCuda, section } from './report.js';

const TINY_STEP = { prompts: 2, promptTokens: 20, group: 8, completionTokens: 40 };

/** The sections that run later find the same folder. */
export function modelOf(size) {
  const [shape, folder] = [QWEN_SHAPES[section.rehearse ? 'tiny' : size], join(section.folder, size)];
  if (!existsSync(folder)) renameSync(writeQwenShape(shape), folder);
  return { shape, folder };
}

const workloadOf = (size) => ({ ...(section.rehearse ? TINY_STEP : GPU_STEP), model: modelOf(size).folder });

async function step(size) {
  const details = await timeGpuStep(workloadOf(size), size === '0.5b' && !section.rehearse ? 5 : 3);
  const { seconds, generate, update, device, logprobGap, peakBytes, memory } = details;
  requireCuda(device);
  report('median', describeStep(details), { details });
  report('all but generating and updating', `${(seconds - generate - update).toFixed(2)} s`);
  atMost('logprob_gap', logprobGap, 0);
  const peak = peakBytes === undefined ? 'unknown' : gigabytes(peakBytes);
  report('peak GPU memory', `${peak}; --dry-run expects ${gigabytes(memory.expected_peak)}`);
}

export default {
  step: () => step('0.5b'),
  'step-1.5b': () => step('1.5b'),

  async trl() {
    const workload = workloadOf('0.5b');
    const settings = Object.entries(TRL_SETTINGS);
    for (const [index, [name, setting]] of settings.entries()) {
      // The first also waits for Triton to compile, and leaves the last what it does not use.
      const limit = (section.seconds - process.uptime() - 5) * (index < settings.length - 1 ? 0.65 : 1);
      await attempt(name, async () => {
        const details = await timeTrl(workload, setting, limit, section.rehearse ? 'cpu' : 'cuda');
        const { peakBytes, ending, flashAttention } = details;
        const notes = [
          ending && `first step only: it ${ending}`,
          setting.continuous && !flashAttention && 'no flash-attn',
        ];
        report(name, [describeStep(details), gigabytes(peakBytes), ...notes].filter(Boolean).join(', '), { details });
      });
    }
  },
};
