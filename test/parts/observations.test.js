// An observation changes nothing but the context: every part must treat an episode as it does the same completion without any.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ownValues } from '../../dist/parts/shared/batch/response-mask.js';
import { lessonOf } from '../../dist/train/rl/learn.js';
import { range } from '../../dist/util/collections.js';
import { uniformAt } from '../../dist/util/random.js';
import { examplesFrom, numbered } from './loop.js';
import { contextOf, evaluate, exampleOf, partOf } from './parts.js';
import { assertClose } from '../support/numbers.js';
import { episodeOf } from './shared/episode/episodes.js';

const TURNS = [['abc', 'de', 'f'], ['gh', 'ijkl'], ['mnopq'], ['r', 'st', 'uvw']];
const OUTCOMES = [1, 0, 1, 0];

/** The same turns, with observations of unequal lengths or with none. A token's id decides all that is said of it. */
const batchOf = (observed) =>
  TURNS.map((texts, sample) => {
    const turns = texts.map((text, at) => ({ text, reward: at % 2, observation: 'XYZ'.repeat(1 + sample + at) }));
    const problem = { id: 'one', prompt: 'Q?' };
    const episode = episodeOf(OUTCOMES[sample], turns, {
      frame: (text) => (observed ? text : ''),
      sample,
      problem,
      sampledAt: 1,
    });
    return { ...episode, written: observed ? episode.written : undefined };
  });

const valuesOf = ({ tokens }, key, width = 1) =>
  Float32Array.from(tokens.flatMap((id) => range(width).map((at) => uniformAt(key, id, at) - 0.5)));

function outputsOf(sequence, model = 'policy') {
  const logProbs = valuesOf(sequence, model).map((own) => own - 1);
  return {
    logProbs,
    entropies: valuesOf(sequence, 'entropy'),
    values: valuesOf(sequence, 'value'),
    hidden: valuesOf(sequence, 'hidden', 6),
  };
}

/** Stand-ins for any model. The gradients of each update go to `updates`. */
function contextFor(updates = []) {
  const standIn = (name) => ({
    score: async (sequences) => sequences.map((sequence) => outputsOf(sequence, name)),
    async update(sequences, objective) {
      const { value, gradients } = evaluate(
        { touches: () => true, objective: inFloat32(objective) },
        sequences.map((one) => outputsOf(one)),
      );
      updates.push(gradients.map(({ values }) => values));
      return { loss: value, gradNorm: 1, applied: true };
    },
  });
  const models = Object.fromEntries(
    ['policy', 'reference', 'critic', 'token-credit'].map((name) => [name, standIn(name)]),
  );
  return contextOf({ models, maxTokens: 16, step: 20 });
}

/** The kernels take float32 gradients. */
const inFloat32 = (objective) => (slice, outputs, gradients) => {
  const own = Object.fromEntries(Object.entries(gradients).map(([key, values]) => [key, Float32Array.from(values)]));
  const value = objective(slice, outputs, own);
  for (const key of Object.keys(own)) gradients[key].set(own[key]);
  return value;
};

const advantagesOf = (group) =>
  group.map((rollout) => valuesOf(rollout, 'advantage').map((own, at) => (rollout.written?.[at] === 0 ? 50 : own)));

/** `run` gives lists with a value for each token of each rollout, and plain numbers. `silent` ones must be 0 on observations. */
function check(seam, spec, run) {
  test(`the ${seam} ${JSON.stringify(spec)} ignores observations`, async () => {
    const results = [];
    for (const group of [batchOf(true), batchOf(false)]) {
      const updates = [];
      const context = contextFor(updates);
      const { tokens = [], silent = [], numbers = [] } = await run(await partOf(seam, { ...spec }), group, context);
      for (const lists of [...silent, ...updates])
        lists.forEach((own, index) =>
          own.forEach((value, at) => group[index].written?.[at] === 0 && assert.equal(value + 0, 0)),
        );
      const own = [...tokens, ...silent, ...updates].flatMap((lists) =>
        lists.flatMap((list, index) => ownValues([...list], group[index])),
      );
      assert.ok([...own, ...numbers].some((value) => value !== 0));
      results.push([...own, ...numbers, ...Object.values(context.logged)]);
    }
    assertClose(...results, 1e-5);
  });
}

for (const spec of [
  { type: 'group', baseline: 'length-weighted' },
  { type: 'returns', gamma: 0.9, baseline: 'mean' },
  { type: 'gae', gamma: 0.9, lambda: 0.8 },
  { type: 'gae', aggregate: 'sequence-mean' },
  { type: 'subtree' },
])
  check('advantage', spec, async (part, group, context) => {
    const examples = await examplesFrom({ estimator: part }, group, context);
    await part.learn?.(lessonOf({ prompts: examples }, [examples], { lr: 1 }), context);
    return { tokens: [examples.map(({ advantages }) => advantages)] };
  });

for (const spec of [
  { type: 'kl', weight: 1 },
  { type: 'step-rewards', split: 'turns', formula: 'turn_reward + step_tokens / tokens + token + entropy' },
  { type: 'contrastive', size: 4, cap: 100 },
  { type: 'novel-successes' },
])
  check('shaper', spec, async (part, group, context) => ({ silent: [await part.shape([group], context)] }));

for (const spec of [
  { type: 'whiten' },
  { type: 'whiten', over: 'rollouts' },
  { type: 'zero-outliers', limit: 0.3 },
  { type: 'by-sign', negative: 2, balance: true },
  { type: 'by-sign', negative: 2, scales: 'loss' },
  { type: 'clamp', limit: 0.2 },
  { type: 'paths' },
  { type: 'token-credit' },
  { type: 'effective-rank', stride: 2 },
  { type: 'step-advantages', split: 'turns', per: 'token', add: 'onward_sum(advantage, 0.5) - batch_mean(advantage)' },
  { type: 'prune-negatives', ratio: 0.5 },
  { type: 'short-first', share: 0.5 },
  { type: 'replay', admit: 1, share: 1 },
])
  check('modifier', spec, async (part, group, context) => {
    const run = () => examplesFrom({ modifiers: [part] }, numbered([group], advantagesOf(group)), context);
    // Some act only from their second batch on.
    await run();
    const kept = await run();
    await part.learn?.(lessonOf({ prompts: kept }, [kept], { lr: 1 }), context);
    // A replay has a new number, so a rollout is known by its first token.
    const factors = part.weigh ? kept.map(({ weight }) => weight) : [];
    return {
      tokens: part.modify && [kept.map(({ advantages }) => advantages)],
      numbers: [...factors, ...(part.keep ? kept.map(({ tokens }) => tokens[0]) : [])],
    };
  });

for (const spec of [
  ...['token-mean', 'sequence-mean', 'sequence-sum', 'fixed-length'].map((aggregate) => ({
    type: 'clipped',
    aggregate,
  })),
  { type: 'clipped', ratio: 'sequence' },
  ...['clipped-weight', 'soft-clipped', 'geometric', 'kl', 'entropy', 'cross-entropy', 'classifier', 'preference'].map(
    (type) => ({ type }),
  ),
  { type: 'classifier', score: 'mean-log-prob' },
  { type: 'preference', objective: 'ipo', sft_weight: 1 },
  { type: 'distillation', teacher: 'reference', top: 0 },
  { type: 'rivals' },
])
  check('loss', spec, async (part, group, context) => {
    const rollouts = group.map((rollout, at) =>
      at % 2 ? rollout : { ...rollout, origin: 'retry', parent: at + 1, beatsParent: true },
    );
    const examples = rollouts.map((rollout, index) => exampleOf(rollout, { advantages: advantagesOf(group)[index] }));
    const current = group.map((rollout) => outputsOf(rollout));
    const term = await part.prepare(examples, { ...context, current, rollouts });
    const { value, gradients } = evaluate({ ...term, objective: inFloat32(term.objective) }, current);
    const silent = ['logProbs', 'entropies'].map((key) => gradients.map((own) => own[key]));
    return { silent, numbers: [value, ...Object.values(term.metrics?.() ?? {})] };
  });

check('reward', { type: 'length' }, async (part, group, context) => ({
  numbers: (await part.score(group, context)).map(({ value }) => value),
}));

test('discounting counts only the tokens that the policy wrote', async () => {
  const episode = episodeOf(1, [{ text: 'ab', observation: 'XYZ' }, { text: 'c' }]);
  const estimator = await partOf('advantage', { type: 'returns', gamma: 0.5 });
  const [{ advantages }] = await examplesFrom({ estimator }, [episode], contextFor());
  assert.deepEqual([...advantages], [0.25, 0.5, 0, 0, 0, 1]);
});
