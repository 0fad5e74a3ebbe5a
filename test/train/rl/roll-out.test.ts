import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../src/model/byte-tokenizer.js';
import untilSolved from '../../../src/parts/rollout/until-solved.js';
import { generate, givenPrefix } from '../../../src/parts/shared/generation/sample.js';
import { asSample, nextSamples, roleOf } from '../../../src/parts/shared/generation/slots.js';
import { pickPrompts, rollOut } from '../../../src/train/rl/roll-out.js';

const tokenizer = byteTokenizer;
const policy = {
  tokenizer,
  contextLength: 40,
  generate: async (requests) =>
    requests.map(() => ({ tokens: [33], logProbs: [-1], entropies: [1], finish: 'length' })),
};
const context = {
  step: 1,
  rollout: { group: 2, max_tokens: 8 },
  model: async () => policy,
  // Only the first group is ever right.
  outcomes: async (rollouts) => rollouts.map(({ group }) => Number(group === 0)),
};
const prompts = [0, 1].map((group) => ({ problem: { prompt: 'p' }, index: group, group, context: [112] }));

const allocates = { allocate: () => [4, 6] };
const starts = { start: (slots) => slots.map((slot) => ({ ...slot, prefix: givenPrefix([104]) })) };
const retries = {
  continue: ({ slots, rollouts }, given) =>
    generate([asSample({ ...slots[0], role: roleOf('retry') }, nextSamples(rollouts)(0), 1, 1)], given),
};
const inRounds = () => untilSolved.create({ rounds: 2, success_threshold: 0.5 }, {});
const described = (rollouts) =>
  rollouts.map(({ group, sample, origin, text }) => `${group}.${sample} ${origin} ${text}`);

test('with no step, each prompt gets a group of plain tries', async () => {
  assert.deepEqual(described(await rollOut(prompts, [], 1, context)), [
    '0.0 try !',
    '0.1 try !',
    '1.0 try !',
    '1.1 try !',
  ]);
});

test('steps act at their own points, in whatever order they are listed', async () => {
  const steps = [allocates, starts, inRounds(), retries];
  const expected = ['0.0 try h!', '0.1 try h!', '0.2 retry h!', ...[0, 1, 2, 3, 4, 5].map((at) => `1.${at} try h!`)];
  for (const listed of [steps, steps.toReversed()])
    assert.deepEqual(described(await rollOut(prompts, listed, 1, context)), expected);
});

test("a step may not replace another's beginning", async () => {
  const other = { start: (slots) => slots.map((slot) => ({ ...slot, prefix: undefined })) };
  await assert.rejects(rollOut(prompts, [starts, other], 1, context), /both decide where a completion starts/);
});

test('a group that is solved stays so when an outer step generates it in halves', async () => {
  const inHalves = {
    generate: async (slots, next, given) => [
      ...(await next(
        slots.filter(({ sample }) => sample < 2),
        given,
      )),
      ...(await next(
        slots.filter(({ sample }) => sample >= 2),
        given,
      )),
    ],
  };
  const rollouts = await rollOut(prompts, [allocates, inHalves, inRounds()], 1, context);
  assert.deepEqual(
    rollouts.map(({ group }) => group),
    [0, 1, 1, 1, 1, 1, 1],
  );
});

test("a step's own rollouts are plain tries unless it says otherwise", async () => {
  const own = [{ sample: 2, measured: false }, { sample: 1, origin: 'probe', trained: true }, { sample: 0 }];
  const rollouts = await rollOut(prompts, [{ rollOut: () => own.map((one) => ({ ...one, group: 0 })) }], 1, context);
  assert.deepEqual(
    rollouts.map(({ origin, trained, measured }) => `${origin} ${trained} ${measured}`),
    ['try true true', 'probe false false', 'try true false'],
  );
});

test('the sampler and then each step pose a problem, which must still fit', async () => {
  const adding = (text) => ({ pose: (problem) => ({ ...problem, prompt: problem.prompt + text }) });
  const pick = (text) =>
    pickPrompts(
      { pick: () => [0], ...adding('1') },
      [adding(text)],
      { problems: [{ id: 'a', prompt: 'p' }], count: 1, firstGroup: 3 },
      context,
    );
  const [{ problem, group, context: ids }] = await pick('2');
  assert.deepEqual([problem.prompt, group, ids], ['p12', 3, tokenizer.encodePrompt('p12')]);
  await assert.rejects(pick('x'.repeat(40)), /problem a fills the context/);
});
