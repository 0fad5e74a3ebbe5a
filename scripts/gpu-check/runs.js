// Whole runs on cuda, through the command line.
import { isDeepStrictEqual } from 'node:util';
import { join } from 'node:path';
import { checkpointsIn, recordOf } from '../../test/support/crash.js';
import { workspace } from '../../test/support/cli.js';
import { scratch } from '../../test/support/scratch.js';
import { atMost, attempt, report, requireCuda, section } from './report.js';

/** Relative differences from `cpu`, in the loss and the gradient's norm. */
const TOLERANCES = { float32: 1e-3, mixed: 0.05 };

const KILLER = `export default { seam: 'reward', create: () => ({
  score(completions, { step }) {
    if (step === Number(process.env.KILL_AT_STEP)) process.kill(process.pid, 'SIGKILL');
    return completions.map(() => 0);
  },
}) };`;

/** The coin toss gives every group a gradient. */
const RL = {
  dataset: 'lab-calculator',
  algorithm: 'grpo',
  rewards: ['math', 'random'],
  rollout: { prompts: 4, group: 4, max_tokens: 32 },
  eval: { bench: [] },
};
const PAIRS = { dataset: { source: 'lab', limit: 200 }, train: { batch: 4 }, eval: { bench: [] } };
const STAGES = {
  lora: { ...RL, lora: { rank: 4 }, algorithm: { type: 'grpo', kl: 0.02 } },
  ppo: { ...RL, algorithm: 'ppo' },
  dpo: { type: 'dpo', ...PAIRS },
  'reward model': { type: 'reward-model', ...PAIRS },
  'tool episode': {
    ...RL,
    rollout: { ...RL.rollout, max_tokens: 64 },
    tools: [{ type: 'calculator', name: 'calc' }],
    environment: { max_turns: 3, frame: '<r>{text}</r>\n', describe_tools: false },
  },
};

const sets = (values) => Object.entries(values).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
const largestGap = (steps) => Math.max(...steps.map(({ metrics }) => metrics.logprob_gap));

/** With a store of its own, and the cache of compiled kernels that the sections share. */
function spaceFor(recipe, env) {
  const files = { 'recipe.yaml': JSON.stringify(recipe), 'killer.mjs': KILLER };
  return workspace(files, { RLR_CACHE: process.env.RLR_CACHE, ...env });
}

async function rlr(space, device, ...args) {
  const child = space.start(...args, '--device', device, '--json');
  child.stderr.pipe(process.stderr, { end: false });
  const { code, signal, stdout, stderr } = await child.done;
  if (code !== 0) throw new Error(`rlr ${args[0]} on ${device} ended with ${signal ?? code}:\n${stderr.slice(-2000)}`);
  const named = /^Run \S+, on (.*)\.$/m.exec(stderr)?.[1];
  if (args[0] === 'train' && device !== 'cpu') requireCuda(named);
  return { ...JSON.parse(stdout), device: named, stderr };
}

const SMALL_RUN = ['--name', 'run', '--threads', '2'];
const train = (space, device, ...flags) => rlr(space, device, 'train', 'recipe.yaml', ...SMALL_RUN, ...flags);
const resume = (space, device, ...flags) => rlr(space, device, 'resume', 'run', '--threads', '2', ...flags);

/** A tiny model that calls the calculator, trained on the processor so that both devices start from the same one. */
async function baseModel() {
  const brief = sets({ 'train.steps': 1, 'eval.limit': 2 });
  return (await rlr(spaceFor({}), 'cpu', 'train', 'lab-calculator', ...SMALL_RUN, ...brief)).checkpoint;
}

/** A policy's loss can be near 0 by cancellation, so a small one is measured against 0.1. */
const difference = ({ metrics: own }, { metrics: cpu }) =>
  Math.max(
    Math.abs(own.loss - cpu.loss) / Math.max(0.1, Math.abs(cpu.loss)),
    Math.abs(own.grad_norm / cpu.grad_norm - 1),
  );

async function runStage(recipe, device, precision) {
  const space = spaceFor({
    ...recipe,
    train: { steps: section.rehearse ? 2 : 4, lr: 3e-4, precision, ...recipe.train },
  });
  const { steps } = await train(space, device);
  if (!steps.every(({ metrics }) => metrics.grad_norm > 0))
    throw new Error(`a step on ${device} had no finite gradient`);
  const { rollouts } = await recordOf(space);
  return { steps, replies: rollouts.filter(({ step }) => step === 1).map(({ text }) => text) };
}

/** Rounding to bfloat16 can tip a draw, and other completions have another gradient. */
function compare(name, precision, own, cpu) {
  const check = `${name}, ${precision} against cpu`;
  const details = { cuda: own.steps[0].metrics, cpu: cpu.steps[0].metrics };
  if (precision === 'mixed' && !isDeepStrictEqual(own.replies, cpu.replies))
    report(check, 'other completions were drawn', { details });
  else atMost(check, difference(own.steps[0], cpu.steps[0]), TOLERANCES[precision], details);
}

async function checkStage(name, recipe) {
  const [cpu, mixed] = await Promise.all([runStage(recipe, 'cpu', 'float32'), runStage(recipe, 'cuda', 'mixed')]);
  const float32 = await runStage(recipe, 'cuda', 'float32');
  compare(name, 'float32', float32, cpu);
  if (!recipe.rollout) return compare(name, 'mixed', mixed, cpu);
  if (recipe.tools && !mixed.steps.some(({ metrics }) => metrics.tool_calls > 0)) throw new Error('no tool was called');
  atMost(`${name}, logprob_gap`, largestGap([...mixed.steps, ...float32.steps]), 0);
  if (recipe.tools) return compare(name, 'mixed', mixed, cpu);
  // Of a completion's first two tokens, only one is in doubt, so both devices draw the same.
  const short = { ...recipe, rollout: { ...recipe.rollout, max_tokens: 2 }, train: { steps: 1 } };
  compare(name, 'mixed', ...(await Promise.all([runStage(short, 'cuda', 'mixed'), runStage(short, 'cpu', 'float32')])));
}

/** Both devices draw from the same uniforms, so few of their completions differ. */
async function checkEval(model) {
  const flags = ['--recipe', 'recipe.yaml', '--bench', 'lab-calculator', '--temperature', '1', '--samples', '2'];
  const evaluate = async (device) => {
    const space = spaceFor({ model, ...STAGES['tool episode'] });
    const { results } = await rlr(space, device, 'eval', model, ...flags, '--limit', section.rehearse ? '20' : '100');
    return results[0].accuracy;
  };
  const [cpu, cuda] = [await evaluate('cpu'), await evaluate('cuda')];
  const met = cpu > 0.05 && Math.abs(cuda - cpu) <= 0.05 + 1e-9;
  report('rlr eval', `accuracy ${cuda}, and ${cpu} on cpu`, {
    limit: 'within 0.05',
    met,
    details: { cuda, cpu },
  });
}

async function checkKill(model) {
  const recipe = {
    ...RL,
    model,
    algorithm: { type: 'grpo', kl: 0.02, minibatches: 2 },
    rewards: [...RL.rewards, './killer.mjs'],
    train: { steps: 6, lr: 1e-3, checkpoint_every: 2 },
  };
  const [whole, broken] = [spaceFor(recipe), spaceFor(recipe, { KILL_AT_STEP: '4' })];
  const unbroken = await train(whole, 'cuda');
  const { signal, stderr } = await broken.run('train', 'recipe.yaml', ...SMALL_RUN, '--device', 'cuda');
  if (signal !== 'SIGKILL' || checkpointsIn(broken).length === 0)
    throw new Error(`no kill after a checkpoint:\n${stderr}`);
  delete broken.environment.KILL_AT_STEP;
  const [wanted, found] = [unbroken, await resume(broken, 'cuda')].map(({ weights_sha256 }) => weights_sha256);
  const met = found === wanted && unbroken.steps.every(({ metrics }) => metrics.grad_norm > 0);
  report('weights after SIGKILL', found.slice(0, 12), { limit: wanted.slice(0, 12), met, details: { found, wanted } });
}

/** Supervised and in float32, so that nothing but lost weights or moments can part the two runs. */
async function checkMove(model) {
  const recipe = {
    type: 'sft',
    model,
    dataset: 'lab',
    train: { steps: 3, batch: 8, lr: 1e-3, precision: 'float32' },
    eval: { bench: [] },
  };
  const unbroken = await train(spaceFor(recipe), 'cpu', ...sets({ 'train.steps': 9 }));
  const space = spaceFor(recipe);
  await train(space, 'cuda');
  const away = await resume(space, 'cpu', '--steps', '6');
  const back = await resume(space, 'cuda', '--steps', '9');
  if (!/goes on on cpu/.test(away.stderr) || !/goes on on cuda/.test(back.stderr))
    throw new Error('the run did not move');
  const differences = unbroken.steps.map((step, at) => difference(back.steps[at], step));
  atMost('cuda, cpu, cuda against cpu', Math.max(...differences), TOLERANCES.float32, { differences });
}

export default {
  async lab() {
    const brief = section.rehearse
      ? sets({ 'stages.base.train.steps': 3, 'train.steps': 1, rewards: '[random]', 'eval.limit': 2 })
      : [];
    const started = performance.now();
    const space = spaceFor({}, { RLR_CACHE: join(scratch(), 'empty') });
    const { steps, evals, device } = await rlr(space, 'gpu', 'train', 'lab', ...brief);
    const seconds = (performance.now() - started) / 1000;
    const [before, after] = [evals[0].accuracy, evals.at(-1).accuracy];
    const goal = section.rehearse ? {} : { limit: 'at least 0.30', met: after - before >= 0.3 };
    report('gain', `${(after - before).toFixed(3)} (${before} to ${after})`, { ...goal, details: { before, after } });
    atMost(`logprob_gap of ${steps.length} steps`, largestGap(steps), 0);
    const rl = steps.reduce((total, step) => total + step.seconds, 0);
    report('time', `${seconds.toFixed(1)} s (RL ${rl.toFixed(1)})`, { details: { seconds, rl, device } });
    report('device', device);
  },

  async resume() {
    const model = await baseModel();
    await Promise.all([attempt('SIGKILL', () => checkKill(model)), attempt('moving', () => checkMove(model))]);
  },

  async stages() {
    const model = await baseModel();
    await Promise.all([
      ...Object.entries(STAGES).map(([name, recipe]) => attempt(name, () => checkStage(name, { model, ...recipe }))),
      attempt('rlr eval', () => checkEval(model)),
    ]);
  },
};
