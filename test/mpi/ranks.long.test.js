// Real ranks, through the command line. They share one file, and so one compilation of the addon.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXPERTS_CONFIG, replayProject } from '../nn/experts-support.js';
import { TINY, workspace } from '../support/cli.js';
import { adapterFolder, randomFolder } from '../support/families.js';
import { CROWDED, mca, mpirun, needsMpi, onTwoHosts } from '../support/mpi.js';
import { assertClose } from '../support/numbers.js';
import { assertSameBits, assertSameExercise, DIVIDED } from './divided.js';
import { assertSameRun, jsonOn, launch } from './support.js';

const FILES = {
  ...DIVIDED,
  'held.jsonl': TINY['held.jsonl'],
  'run.yaml': `model: {shape: {layers: 2, width: 16, heads: 2, mlp: 32, context: 64, init_std: 0.1}}
dataset: sums.jsonl
algorithm: grpo
rewards: [./odd.mjs]
rollout: {prompts: 3, group: 4, max_tokens: 8}
train: {steps: 4, lr: 1.0e-3, precision: float32, checkpoint_every: 2}
`,
  // With HOLD set, step 4 makes that file, and waits until the run is told to stop.
  'odd.mjs': `import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
export default { seam: 'reward', create: () => ({
  async score(completions, { step, signal }) {
    const { HOLD } = process.env;
    if (HOLD && step === 4) {
      writeFileSync(HOLD, '');
      while (!signal.aborted) await sleep(20);
    }
    return completions.map(({ text }) => [...text].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % 7);
  },
}) };`,
  'echo.mjs': `export const reset = () => ({ step: (text) => ({ reward: text.length, observation: text.slice(-2) + '?' }) });`,
};
const space = workspace(FILES);

const settings = (...pairs) => pairs.flatMap((pair) => ['--set', pair]);
const TRAIN = ['train', 'run.yaml', '--threads', '1'];
const resumeOn = (launcher, run) => jsonOn(space, launcher, 'resume', run, '--threads', '1');
const checkpointsOf = (run) => readdirSync(join(space.store, run)).filter((name) => name.startsWith('step-'));

/** The one process has a cache and a store of its own, so that each side trains every stage and evaluates. */
async function assertSameOn(launcher, name, ...pairs) {
  const several = await jsonOn(space, launcher, ...TRAIN, ...settings(...pairs), '--name', name);
  const one = await workspace(FILES).json(...TRAIN, ...settings(...pairs));
  return { several, errors: assertSameRun(several, one) };
}

/** A run that waits in step 4, with the checkpoint of step 2. */
async function heldRun(t, launcher, name) {
  const hold = join(space.folder, `${name}.hold`);
  const job = launch(
    { ...space, environment: { ...space.environment, HOLD: hold } },
    launcher,
    ...TRAIN,
    '--name',
    name,
  );
  t.after(() => job.kill());
  while (!existsSync(hold)) {
    assert.equal(job.exitCode, null, job.output.stderr);
    await sleep(20);
  }
  return job;
}

// mpirun waits this long before SIGTERM, and again before SIGKILL. Its default of 1 is too tight for a busy machine.
const patient = (ranks) => mpirun(ranks, [...CROWDED, ...mca({ odls_base_sigkill_timeout: 5 })]);

describe('several ranks', { ...needsMpi(), concurrency: 3, timeout: 600_000 }, () => {
  let undisturbed;
  before(async () => {
    // Otherwise every rank of the first tests would compile it.
    const compile = `import(${JSON.stringify(import.meta.resolve('../../dist/mpi/addon.js'))}).then(({ loadMpi }) => loadMpi())`;
    execFileSync(process.execPath, ['--eval', compile], { env: space.environment });
    undisturbed = await space.json(...TRAIN, '--name', 'undisturbed');
  });

  test('two ranks in two network namespaces train as one process does', async () => {
    const several = await jsonOn(space, onTwoHosts(), ...TRAIN, '--name', 'apart');
    assert.match(several.stderr, /^2 ranks on 2 machines/m);
    assertSameRun(several, undisturbed);
  });

  test('Ctrl-C saves the last whole step, and three ranks go on from it', async (t) => {
    const job = await heldRun(t, patient(2), 'stopped');
    job.kill('SIGINT');
    const { stderr } = await job.done;
    assert.equal(stderr.match(/Stopping and saving/g)?.length, 1, stderr);
    assert.ok(checkpointsOf('stopped').at(-1) > 'step-000002', stderr);
    assertSameRun(await resumeOn(mpirun(3), 'stopped'), undisturbed);
  });

  for (const [victim, ranks, then, message] of [
    [1, 2, ['env'], /error: rank 1 on \S+ was killed or cut off.* rlr resume lost-1$/m],
    [0, 3, mpirun(2), /error: rank 0 was killed or cut off.*rlr resume/],
  ]) {
    test(`the job ends when rank ${victim} is killed, says so, and resumes on fewer ranks`, async (t) => {
      const job = await heldRun(t, patient(ranks), `lost-${victim}`);
      process.kill(job.pidOf(victim), 'SIGKILL');
      const { code, stderr } = await job.done;
      assert.notEqual(code, 0);
      assert.match(stderr, message);
      assertSameRun(await resumeOn(then, `lost-${victim}`), undisturbed);
    });
  }

  test('a rank that falls silent ends the job', async (t) => {
    const job = await heldRun(t, ['env', 'RLR_MPI_TIMEOUT=4', ...mpirun(2)], 'silent');
    process.kill(job.pidOf(1), 'SIGSTOP');
    const { code, stderr } = await job.done;
    assert.equal(code, 1);
    assert.match(stderr, /error: rank 1 on \S+ was killed or cut off/);
  });

  test('an sft stage, LoRA at 4 bits, a reference, a critic and evaluation, on three ranks', async () => {
    const { several, errors } = await assertSameOn(
      mpirun(3),
      'ppo',
      'stages=[{name: base, type: sft, model: {shape: {layers: 2, width: 32, heads: 2, mlp: 256, context: 64}}, train: {steps: 3, batch: 8, lr: 0.01, precision: float32}}]',
      ...['model=base', 'lora={rank: 16, quantize: nf4}', 'algorithm={type: ppo, kl: 0.05, minibatches: 1}'],
      'eval={bench: [held.jsonl], samples: 2, temperature: 1, max_tokens: 4}',
    );
    assert.doesNotMatch(several.stderr, /is cached/);
    assert.equal(several.evals.length, 2);
    assert.ok('learners/critic/optimizer.safetensors' in errors && 'adapter_model.safetensors' in errors);
  });

  test('8-bit moments that two and then three ranks divide give the very files of one process', async () => {
    const args = ['train', 'one-row.yaml', '--threads', '1'];
    await jsonOn(space, mpirun(2), ...args, ...settings('train.steps=2'), '--name', 'divided');
    const resumed = await jsonOn(space, mpirun(3), 'resume', 'divided', '--steps', '4', '--threads', '1');
    assertSameBits(resumed, await workspace(FILES).json(...args));
  });

  test('blending, a trial step and a fresh optimizer give the bits of one process', () =>
    assertSameExercise(space, mpirun(2), 'cpu'));

  test('episodes, with fewer rollouts than ranks', async () => {
    const { several } = await assertSameOn(
      mpirun(3),
      'episodes',
      'environment={type: module, source: echo.mjs, max_turns: 3, turn_tokens: 4, frame: "[{text}]"}',
      'rollout={prompts: 1, group: 2, max_tokens: 48}',
    );
    assert.ok(several.steps.every(({ metrics }) => metrics.turns > 1));
  });

  test('the routes of a mixture of experts travel with their rollouts', async () => {
    const own = workspace(replayProject(randomFolder(EXPERTS_CONFIG)), { RLR_CACHE: space.environment.RLR_CACHE });
    const several = await jsonOn(own, mpirun(2), ...TRAIN);
    assert.ok(several.steps.every(({ metrics }) => metrics.off_sampled === 0 && metrics.off_own > 0.01));
  });

  test('an adapter on a tied head goes on training on the same tied base on every rank', async () => {
    const adapter = adapterFolder('qwen2', { target_modules: ['q_proj', 'lm_head'] });
    const args = [...TRAIN, ...settings(`model={source: ${adapter}, shape: null}`, 'lora={}', 'train.steps=2')];
    assertSameRun(await jsonOn(space, mpirun(2), ...args, '--name', 'tied'), await workspace(FILES).json(...args));
  });

  test('no rank goes on from keys and values of weights that have changed', async () => {
    const rollout = 'rollout={type: forgetting, entropy: 100, lr: 3, prompts: 3, group: 4, max_tokens: 8}';
    // With no weight on the rewards no update follows, so only undoing the forgetting step changes the weights.
    const args = [...TRAIN, ...settings(rollout, 'rewards=[{type: regex, pattern: "^never$"}]', 'train.lr=0')];
    const runs = [
      await jsonOn(space, mpirun(2), ...args, '--name', 'forgetting'),
      await workspace(FILES).json(...args),
    ];
    assert.ok(runs[0].steps.every(({ metrics }) => metrics['rollout/forgot'] === 1));
    assertClose(...runs.map(({ steps }) => steps.map(({ metrics }) => metrics.entropy)), 1e-5);
  });

  test('bad input is told once, and ends all ranks', async () => {
    const { code, stderr } = await launch(space, mpirun(2), ...TRAIN, ...settings('train.stpes=1')).done;
    assert.equal(code, 2);
    assert.equal(stderr.match(/^error: .*stpes/gm)?.length, 1, stderr);
  });
});
