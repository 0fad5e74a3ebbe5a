// Trains every pair of the methods that share a demo, for a few steps, and checks that each pair is either refused or
// has both at work: its weights differ from those that either method reaches alone. It takes about ten minutes.
//   node scripts/method-pairs.js [--demo lab] [--reversed] [method...]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { list, loadRecipe, train, UserError } from '../dist/index.js';

const { values, positionals: only } = parseArgs({
  options: { demo: { type: 'string', default: 'lab' }, reversed: { type: 'boolean' } },
  allowPositionals: true,
});
const STEPS = { few: 3, more: 20 };
/** Small groups are often all wrong, and at this rate ratios reach their clip. */
const SMALL = ['train.lr=1e-3', 'rollout.prompts=12', 'rollout.group=5', 'eval.bench=[]'];
/** What a method needs to act within so few steps. */
const AT_ONCE = {
  'capo-curriculum-advantage': ['modifiers.positives-first.until=0.5'],
  clipo: ['shapers.contrastive.warmup=0'],
  eepo: ['rollout.entropy=100'],
  laconic: ['rewards.budget.tokens=8', 'rewards.budget.weight=1'],
  oreal: ['modifiers.token-credit.warmup=0'],
};

const store = mkdtempSync(join(tmpdir(), 'rlr-pairs-'));
const runs = new Map();
async function weightsWith(steps, ...methods) {
  const set = [`train.steps=${steps}`, ...SMALL, ...methods.flatMap((method) => AT_ONCE[method] ?? [])];
  const key = String([steps, ...methods]);
  if (!runs.has(key))
    runs.set(key, (await train({ recipe: values.demo, with: methods, set, store, threads: 1 })).weights_sha256);
  return runs.get(key);
}
const recipeWith = async (...methods) => (await loadRecipe({ recipe: values.demo, with: methods })).recipe;

/** Some methods act only on rare groups, so a pair that seems idle is trained for longer. */
async function verdictOn(pair, steps = STEPS.few) {
  const weights = await weightsWith(steps, ...pair);
  for (const lone of pair) {
    if ((await weightsWith(steps, lone)) !== weights) continue;
    if (isDeepStrictEqual(await recipeWith(lone), await recipeWith(lone, ...pair)))
      return ['at work', `(${lone} includes the other)`];
    return steps === STEPS.few ? verdictOn(pair, STEPS.more) : ['idle', `as with ${lone} alone`];
  }
  return ['at work', steps === STEPS.few ? '' : `(within ${steps} steps)`];
}

const methods = list('methods').methods.flatMap(({ name, demo }) => (demo === values.demo ? name : []));
if (values.reversed) methods.reverse();
for (const method of methods) {
  if ((await weightsWith(STEPS.few, method)) === (await weightsWith(STEPS.few)))
    throw new Error(`${method} changes nothing in so few steps. Add it to AT_ONCE.`);
}

const counts = { 'at work': 0, refused: 0, idle: 0 };
for (const pair of methods.flatMap((first, at) => methods.slice(at + 1).map((second) => [first, second]))) {
  if (only.length > 0 && !pair.some((method) => only.includes(method))) continue;
  const [verdict, detail] = await verdictOn(pair).catch((error) => [
    error instanceof UserError ? 'refused' : 'idle',
    error.message,
  ]);
  counts[verdict]++;
  console.log(`${pair.join(' + ')}: ${verdict} ${detail}`);
}
rmSync(store, { recursive: true });
console.log(counts);
process.exitCode = counts.idle > 0 ? 1 : 0;
