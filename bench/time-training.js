// Trains a recipe through the real loop, store and progress display, and times each step from the outside.
// It also runs under mpirun. If `paced`, it prints each step and waits for a byte of input before the next.
import { mkdtempSync, readSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { TerminalReporter } from '../dist/cli/progress.js';
import { train } from '../dist/index.js';
import { LocalModel } from '../dist/policy/local-model.js';
import { loadMpi } from '../dist/mpi/addon.js';
import { launchedRanks } from '../dist/mpi/launch.js';
import { joinRanks } from '../dist/mpi/ranks.js';

const { folder, paced, ...options } = JSON.parse(process.argv[2]);
const steps = [];
let current;
const beginStep = () =>
  (current = { started: performance.now(), generate: 0, update: 0, summing: 0, summedBytes: 0, messageBytes: 0 });

for (const method of ['generate', 'update']) {
  const original = LocalModel.prototype[method];
  LocalModel.prototype[method] = async function (...call) {
    const started = performance.now();
    const result = await original.apply(this, call);
    if (current) current[method] += (performance.now() - started) / 1000;
    return result;
  };
}

class TimingReporter extends TerminalReporter {
  start(label, total, unit, done) {
    const activity = super.start(label, total, unit, done);
    if (label !== 'rl') return activity;
    beginStep();
    const update = (...progress) => {
      activity.update(...progress);
      steps.push({ ...current, seconds: (performance.now() - current.started) / 1000 });
      if (paced) {
        writeSync(1, `${JSON.stringify(steps.at(-1))}\n`);
        if (readSync(0, Buffer.alloc(1)) === 0) process.exit();
      }
      beginStep();
    };
    return { ...activity, update };
  }
}

function countTraffic(mpi) {
  const { send, receive, sum } = mpi;
  mpi.send = (to, bytes) => {
    if (current) current.messageBytes += bytes.length;
    send(to, bytes);
  };
  mpi.receive = () => {
    const letter = receive();
    if (current && letter) current.messageBytes += letter.bytes.length;
    return letter;
  };
  mpi.sum = (values) => {
    const started = performance.now();
    sum(values);
    if (!current) return;
    current.summing += (performance.now() - started) / 1000;
    current.summedBytes += values.byteLength;
  };
}

const reporter = new TimingReporter();

async function timeRun(ranks) {
  const store = mkdtempSync(join(folder, 'store-'));
  const summary = await train({ ...options, store, reporter, share: ranks?.share });
  rmSync(store, { recursive: true });
  const timed = steps.map((step, index) => ({ ...step, metrics: summary.steps[index].metrics }));
  console.log(JSON.stringify({ steps: timed, peakBytes: 1024 * process.resourceUsage().maxRSS }));
}

if (launchedRanks() > 1) {
  countTraffic(loadMpi());
  await joinRanks({ ...options, reporter, signal: new AbortController().signal, command: 'bench' }, timeRun);
} else {
  await timeRun();
}
