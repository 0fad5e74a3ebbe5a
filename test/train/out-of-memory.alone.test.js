// A whole run on a device that runs out of memory: what it says, what it records, and how it resumes.
// It runs alone, as it changes the cpu device for the whole process.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { OutOfMemory } from '../../dist/device/out-of-memory.js';
import { resume, train } from '../../dist/index.js';
import { assertClose } from '../support/numbers.js';
import { checkpointsIn, crashSpace, FILES, recordOf } from '../support/crash.js';

let [mostRows, failures] = [Infinity, 0];
const { attentionBackward } = CpuDevice.prototype;
Object.assign(CpuDevice.prototype, {
  pass: (work) => work(),
  attentionBackward(attended, dy) {
    if (dy.rows <= mostRows) return attentionBackward.call(this, attended, dy);
    failures++;
    throw new OutOfMemory('No memory is left.');
  },
});

/** The library's options. `after(stage, step, stop)` is called after each step. */
function optionsFor({ folder, store }, after = () => {}) {
  process.env.RLR_CACHE = join(folder, 'cache');
  const [stopper, warnings] = [new AbortController(), []];
  const start = (stage) => ({ update: (step) => after(stage, step, () => stopper.abort()), finish() {} });
  const reporter = { info() {}, warn: (message) => warnings.push(message), start };
  const naming = { recipe: join(folder, 'run.yaml'), name: 'run', run: 'run' };
  return { ...naming, store, threads: 1, reporter, warnings, signal: stopper.signal };
}

const control = crashSpace();
await train(optionsFor(control));
const undisturbed = await recordOf(control);

for (const stopIn of ['base', 'rl']) {
  test(`smaller limits are told once, and a resume in the stage ${stopIn} begins with them`, async () => {
    [mostRows, failures] = [12, 0];
    const space = crashSpace();
    // Whole completions make every step of RL too large.
    writeFileSync(join(space.folder, 'run.yaml'), FILES['run.yaml'].replace('group: 4', 'group: 4, ignore_stop: true'));
    const first = optionsFor(space, (stage, step, stop) => stage === stopIn && step === 5 && stop());
    assert.equal((await train(first)).status, 'interrupted');
    assert.match(first.warnings[0], /^The GPU ran out of memory\. Going on with micro-batches of up to \d+ tokens\.$/);
    assert.equal(first.warnings.length, stopIn === 'base' ? 1 : 2);

    const before = failures;
    const during = [];
    await resume(optionsFor(space, (stage) => stage === stopIn && during.push(failures)));
    assert.deepEqual([...new Set(during)], [before]);
    const { status, steps } = await recordOf(space);
    const losses = (rows) => rows.slice(0, 5).map(({ metrics }) => JSON.parse(metrics).loss);
    assert.equal(status, 'finished');
    assertClose(losses(steps), losses(undisturbed.steps), 1e-3);
  });
}

test('if nothing helps, the last whole step is saved, the message says what to do, and the limits stay', async () => {
  mostRows = Infinity;
  const space = crashSpace();
  const options = optionsFor(space, (stage, step) => stage === 'rl' && step === 7 && (mostRows = 0));
  await assert.rejects(train(options), {
    name: 'RunError',
    message: /too little free memory even for training on one sequence.* rlr resume run\..* rollout\.max_tokens.* LoRA/,
  });
  assert.match(checkpointsIn(space).at(-1), /^step-0*7$/);
  mostRows = Infinity;
  await resume(optionsFor(space));
  assert.deepEqual(await recordOf(space), undisturbed);
});
