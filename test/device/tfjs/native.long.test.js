// The TensorFlow device on the real binding: on the GPU if it has one, and otherwise on the processor.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { openDevice, prepareProcess } from '../../../dist/device/open.js';
import { findInstallation, linkFolder } from '../../../dist/device/tfjs/installation.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { openModelSource } from '../../../dist/checkpoint/source.js';
import { TINY, workspace } from '../../support/cli.js';
import { needs, needsHub, root } from '../../support/needs.js';
import { assertClose, relativeError, ROUNDING } from '../../support/numbers.js';
import { gradientsOf, LIMITS, quiet } from '../../support/models.js';
import { deviceSuite } from './suite.js';

prepareProcess({ device: 'tfjs' });
const needed = needs(findInstallation(), "TensorFlow's binding (rlr link-tensorflow)");
const open = () => openDevice({ device: 'tfjs', threads: 1 }, 'float32');

// Presses Ctrl-C at step 4 of a run that began in this process.
const STOP = `import { setTimeout as sleep } from 'node:timers/promises';
export default { seam: 'filter', create: () => ({ async keep(groups, { step }) {
  if (step === 4 && process.argv.includes('train')) await sleep(100, process.kill(process.pid, 'SIGINT'));
  return groups;
} }) };`;

deviceSuite(open, needed);

test("SmolLM2's log-probabilities and gradients are the cpu device's", { ...needed, ...needsHub() }, async (t) => {
  const source = await openModelSource({ source: 'HuggingFaceTB/SmolLM2-135M-Instruct', chat: true }, 1, quiet);
  const context = source.tokenizer.encodePrompt('Ava has 12 apples and eats 5. How many are left?');
  const replies = ['12 - 5 = 7. The answer is 7.<|im_end|>', '12 apples, less 5, leaves 8', 'Four'];
  const batch = replies.map((reply) => ({ context, tokens: source.tokenizer.encode(reply) }));
  const measure = async (device) => {
    const model = await LocalModel.load(source, device, LIMITS);
    t.after(() => model.dispose());
    const logProbs = (await model.score(batch, { temperature: 0.8 })).flatMap((outputs) => [...outputs.logProbs]);
    return { logProbs, gradients: await gradientsOf(model, batch, 0.8) };
  };
  const [own, native] = [await measure(await open()), await measure(new CpuDevice('float32'))];

  // As transformers.test.js derives them, with the largest logit that transformers recorded for these texts.
  const { layers, mlpWidth } = source.config;
  const { largestLogit } = JSON.parse(readFileSync(join(root, 'test/fixtures/engine/transformers-smollm2.json')));
  const forward = Math.SQRT2 * Math.sqrt(mlpWidth) * ROUNDING.float32 * Math.sqrt(4 * layers + 1);
  const allowed = [Math.SQRT2 * forward * largestLogit, forward * (Math.sqrt(3) + largestLogit / 4)];
  const found = [
    Math.max(...own.logProbs.map((logProb, at) => Math.abs(logProb - native.logProbs[at]))),
    Math.max(...[...native.gradients].map(([name, values]) => relativeError(own.gradients.get(name), values))),
  ];
  ['log-probabilities', 'gradients'].forEach((what, at) => {
    t.diagnostic(`${what} off by ${found[at].toExponential(1)} (allowed ${allowed[at].toExponential(1)})`);
    assert.ok(found[at] <= allowed[at], what);
  });
});

test('the command line needs no LD_PRELOAD, learns, and moves a checkpoint between devices', needed, async () => {
  const { json, start } = workspace({ ...TINY, 'stop.mjs': STOP }, { RLR_TENSORFLOW: linkFolder(), LD_PRELOAD: '' });
  const train = ['train', 'tiny.yaml', '--threads', '1', '--set', 'train.precision=float32', '--set', 'train.steps=40'];
  const whole = await json(...train, '--device', 'tfjs');
  assert.ok(whole.evals.at(-1).accuracy > whole.evals[0].accuracy + 0.1, JSON.stringify(whole.evals));
  assert.ok(whole.steps.every(({ metrics }) => metrics.logprob_gap < 1e-4));

  for (const [from, to] of [
    ['tfjs', 'cpu'],
    ['cpu', 'tfjs'],
  ]) {
    const unbroken = from === 'tfjs' ? whole : await json(...train, '--device', from);
    const child = start(...train, '--device', from, '--name', from, '--set', 'filters=[./stop.mjs]');
    assert.equal((await child.done).code, 130, child.output.stderr);
    const moved = await json('resume', from, '--device', to, '--threads', '1');
    assert.equal(moved.status, 'finished');
    // With the weights but not the moments, the steps after the move would soon part from the unbroken run's.
    const [found, wanted] = [moved, unbroken].map(({ steps }) =>
      steps.slice(0, 10).map(({ metrics }) => metrics.grad_norm),
    );
    assertClose(found, wanted, 1e-3 * Math.max(...wanted), `${from} to ${to}`);
  }

  const { tensorflow } = await json('doctor');
  assert.match(tensorflow.version, /^2\./);
  assert.equal(tensorflow.error, null);
});
