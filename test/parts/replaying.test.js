// Buffers, exploration bonuses and their losses, on worked examples.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { compensationChance } from '../../dist/parts/modifier/short-first.js';
import { unlikelihood } from '../../dist/parts/rollout/forgetting.js';
import { bleu, gramsOf } from '../../dist/util/bleu.js';
import { range } from '../../dist/util/collections.js';
import { clusterLabels } from '../../dist/util/hdbscan.js';
import { sum } from '../../dist/util/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from './parts.js';
import { assertClose } from '../support/numbers.js';
import { groupOf, rewardsUnder } from './sampling.js';

const recorded = JSON.parse(readFileSync(new URL('../fixtures/methods/exploration.json', import.meta.url)));
const withAdvantage = (rollout, advantage) =>
  exampleOf(rollout, { advantages: new Float32Array(rollout.tokens.length).fill(advantage) });
const throughCheckpoint = (part) => (part.state = JSON.parse(JSON.stringify(part.state)));
const task = { answerCue: 'A:', check: (text) => ({ correct: false, extracted: /A:(.+)/.exec(text)?.[1] ?? null }) };
const answering = (answers, outcome = 0) =>
  groupOf(
    answers.map(() => outcome),
    (at) => {
      const text = answers[at] === null ? 'hm' : `A:${answers[at]}`;
      return { text, tokens: byteTokenizer.encode(text), finish: 'length' };
    },
  );

test('a replayed rollout keeps its advantage and its mask, and its ratio is to the policy that sampled it', async () => {
  const replay = await partOf('modifier', { type: 'replay' });
  const best = rolloutOf(1, 3, {
    sampledAt: 1,
    logProbs: [0, Math.log(0.5), Math.log(0.2)],
    written: Uint8Array.of(0, 1, 1),
  });
  const others = (advantages) => advantages.map((advantage) => withAdvantage(rolloutOf(0, 1), advantage));
  assert.equal(replay.recompose([...others([1, -1, -2]), withAdvantage(best, 2)], contextOf()).examples.length, 4);
  throughCheckpoint(replay);
  const next = () => replay.recompose(others([0, 0, 0, 0]), contextOf({ step: 2 })).examples;
  const [again] = next().slice(4);
  assert.ok(again.group < 0);
  const term = (await partOf('loss', { type: 'clipped' })).prepare([again], contextOf());
  // The ratios are 0.55 / 0.5 = 1.1, and 0.3 / 0.2 = 1.5, which is clipped to 1.2.
  const { value, gradients } = evaluate(
    {
      ...term,
      objective: (slice, outputs, into) => {
        const slopes = { logProbs: new Float32Array(3) };
        const loss = term.objective(slice, outputs, slopes);
        into.logProbs.set(slopes.logProbs);
        return loss;
      },
    },
    [{ logProbs: Float32Array.from([0.01, 0.55, 0.3], Math.log) }],
  );
  assertClose([value, ...gradients[0].logProbs], [-(2 * 1.1 + 2 * 1.2) / 2, 0, -1.1, 0], 1e-6);
  assert.equal(next().length, 4);
});

test('pruning leaves two negatives for each positive, and drops the lowest', async () => {
  const prune = await partOf('modifier', { type: 'prune-negatives' });
  const examples = [-3, 1, -1, 0, -4, -2].map((advantage) => withAdvantage(rolloutOf(0, 1), advantage));
  assert.deepEqual(
    prune.recompose(examples, contextOf()).examples.map(({ advantages }) => advantages[0]),
    [1, -1, 0, -2],
  );
});

test('rorecomp: the longest right and the shortest wrong wait until they fill a batch', async () => {
  const modifier = await partOf('modifier', { type: 'short-first' });
  modifier.preflight({ rollout: { prompts: 1, group: 4 } });
  const lengths = [10, 20, 30, 40, 50, 15, 25, 35, 45, 55];
  const examples = lengths.map((length, at) => withAdvantage(rolloutOf(+(at < 5), length), at < 5 ? 1 : -1));
  const shown = (batch) => batch.map(({ tokens, advantages }) => tokens.length * advantages.at(-1));
  const first = modifier.recompose(examples, contextOf());
  assert.deepEqual([shown(first.examples), first.after], [[10, 20, 30, 40, -25, -35, -45, -55], []]);
  throughCheckpoint(modifier);
  assert.deepEqual(modifier.recompose(examples, contextOf()).after.map(shown), [[50, -15, 50, -15]]);
  assertClose(
    [0, 0.5, 1].map((progress) => compensationChance(progress, 0.2)),
    [1, 0.5, 0.2],
    1e-12,
  );
  const late = range(400).map((at) => modifier.recompose(examples, contextOf({ step: 1e6 - at, totalSteps: 1e6 })));
  assertClose(sum(late.map(({ after }) => after.length)) / 200, 0.2, 0.07);
});

for (const use of ['baseline', 'train']) {
  test(`ar3po: an earlier success, to ${use}, gives seven failures a negative advantage`, async () => {
    const filter = await partOf('filter', { type: 'reuse', use });
    const score = async () => [{ logProbs: Float32Array.of(-5, -6), entropies: Float32Array.of(1, 1) }];
    const context = contextOf({ rollout: { temperature: 1 }, models: { policy: { score } } });
    const failures = groupOf(range(8).map(() => 0));
    assert.deepEqual(await filter.keep([failures], context), [failures]);
    await filter.keep([groupOf([1, 0])], context);
    throughCheckpoint(filter);
    const [group] = await filter.keep([failures], context);
    const advantages = (await partOf('advantage', { type: 'group', epsilon: 0 })).estimate([group]);
    // The paper's are in population standard deviations.
    const scaled = advantages.map(([own]) => own * Math.sqrt(8 / 7));
    assertClose(
      scaled,
      group.map(({ outcome }) => (outcome ? 2.646 : -0.378)),
      1e-3,
    );
    const { written, logProbs } = group.find(({ outcome }) => outcome);
    if (use === 'baseline') assert.deepEqual([...written], [0, 0]);
    else assert.deepEqual([written, logProbs], [undefined, [-5, -6]]);
  });
}

test('outcome-based-exploration: each variant of the bonus', async () => {
  async function bonuses(options, ...visits) {
    const modifier = await partOf('modifier', { type: 'rare-answers', weight: 1, ...options });
    const results = visits.map((answers) =>
      modifier.modify(
        answers.map(() => Float32Array.of(0)),
        [answering(answers)],
        contextOf({ task }),
      ),
    );
    return results.at(-1).map(([own]) => own);
  }
  assertClose(await bonuses({ bonus: 'batch' }, [7, '7.0', ' 7', 9]), [-0.5, -0.5, -0.5, 0], 0);
  assertClose(await bonuses({ weight: 0.2 }, [7, 7, 7, 7], [7, 9]), [-0.1, 0], 1e-7);
  assertClose(await bonuses({ bonus: 'mean' }, [7, 7, 7, 7], [7, 9, 8]), [-0.5, 0.25, 0.25], 0);
  assertClose(await bonuses({ offset: 0 }, [7, null]), [1, 0], 0);
});

test('diver: only right replies are paid, for capped shares of new equations and words', async () => {
  const paid = (texts, off) =>
    rewardsUnder(
      'diver',
      texts.map((text) => ({ text })),
      [`rewards.${off}-diversity.weight=0`],
    );
  assertClose(await paid(['$a$ \\(b\\)\nA:18', '\\[a\\]\nA:18', 'A:18', '$c$\nA:17'], 'text'), [1.042, 1, 1, 0], 1e-12);
  const same = 'one two three four five\nA:18';
  assertClose(await paid([same, same], 'equation'), [1, 1], 1e-12);
  assertClose(await paid([same, 'so\nA:18'], 'equation'), [1.091, 1.091], 1e-12);
  assertClose(await paid([same], 'equation'), [1], 0);
});

test("BLEU is NLTK's, and the clusters are those of the package hdbscan", () => {
  for (const { a, b, bleu: expected } of recorded.overlaps) {
    const [own, other] = [a, b].map((text) => gramsOf(text.split(' '), 5));
    assertClose(bleu(own, other, [0.02, 0.1, 0.15, 0.25, 0.38]), expected, 1e-12);
  }
  const unnamed = (labels) => labels.map((label) => (label < 0 ? -1 : labels.indexOf(label)));
  for (const { points, labels } of recorded.clusterings)
    assert.deepEqual(unnamed(clusterLabels(points)), unnamed(labels));
  assert.deepEqual(clusterLabels([[0], [0], [5], [5], [0]]), [0, 0, 1, 1, 0]);
});

test('meds: the penalty grows with the earlier errors of a kind, up to its cap', async () => {
  const penalties = async (shaper, group, context) => (await shaper.shape([group], context)).map(sum);
  const byAnswer = await partOf('shaper', { type: 'repeated-errors', kinds: 'answers' });
  const first = answering([1, 3, 3, 3, 7, 7, 7, 7, 7, 7, 7, null]);
  assertClose(
    await penalties(byAnswer, first, contextOf({ task })),
    first.map(() => 0),
    0,
  );
  assertClose(
    await penalties(byAnswer, answering([0, 1, 3, 7, null]), contextOf({ task })),
    [0, -0.0693, -0.1386, -0.2, 0],
    1e-4,
  );
  assertClose(await penalties(byAnswer, answering([7], 1), contextOf({ task })), [0], 0);

  // Of four layers, the last two point at an angle that the answer's first digit gives.
  const layerLogits = async (sequences) =>
    sequences.map(({ context, tokens }, at) => {
      assert.equal(byteTokenizer.decode(context.slice(1)), 'A:');
      const angle = Number(byteTokenizer.decode(tokens)) / 4;
      return Float32Array.of(100 * at, -50, (1 + at) * Math.cos(angle), (1 + at) * Math.sin(angle));
    });
  const [byLayers, context] = [
    await partOf('shaper', { type: 'repeated-errors' }),
    contextOf({ task, models: { policy: { layerLogits } } }),
  ];
  await penalties(byLayers, answering([10, 11, 12, 90, 91]), context);
  throughCheckpoint(byLayers);
  assertClose(await penalties(byLayers, answering([2, 8]), context), [-0.1 * Math.log(4), -0.1 * Math.log(3)], 1e-12);
});

test('sus: novelty times difficulty, in mixed groups alone', async () => {
  const shaper = await partOf('shaper', { type: 'novel-successes' });
  const score = async () =>
    [
      [2, 0],
      [3, 4],
    ].map((hidden) => ({ hidden: Float32Array.from(hidden), logProbs: [0] }));
  const context = contextOf({ models: { reference: { score } } });
  const bonuses = async (outcomes) => (await shaper.shape([groupOf(outcomes)], context)).map(sum);
  assertClose(await bonuses([1, 1, 0, 0, 0]), [0.02, 0.02, 0, 0, 0], 1e-9);
  assertClose(await bonuses([1, 1]), [0, 0], 0);
  assertClose(await bonuses([1, 0]), [0.1 * (1 - (0.9 * 0.4 + 0.1)), 0], 1e-9);
});

test('eepo: the cost of a likely token and of an unlikely one', async () => {
  const termOf = (outputs) => ({
    touches: () => true,
    objective: unlikelihood(outputs.map(({ logProbs }) => ({ tokens: logProbs }))),
  });
  const outputsOf = (...rows) => rows.map((row) => ({ logProbs: row.map(Math.log) }));
  const cost = (outputs) => evaluate(termOf(outputs), outputs).value;
  assertClose(
    [0.9, 0.1, 1].map((chance) => cost(outputsOf([chance]))),
    [2.3026, 0.1054, 13.8155],
    1e-4,
  );
  assertClose(cost(outputsOf([0.9], [0.1, 0.1])), (2.3026 + 0.1054) / 2, 1e-4);
  await assertDifferentiates(termOf, outputsOf([0.8], [0.1, 0.5]), 'logProbs');
});

test('mulferl: the loss of a pair is ln 2 at the reference, and passes over the feedback', async () => {
  const loss = await partOf('loss', { type: 'rivals' });
  const winner = exampleOf(rolloutOf(1, 2, { written: Uint8Array.of(0, 1), rival: rolloutOf(0, 2) }));
  const outputsOf = (...rows) => rows.map((logProbs) => ({ logProbs }));
  const reference = { score: async () => outputsOf([-1, -2], [-1, -1]) };
  const termAt = (outputs) =>
    loss.prepare([winner], contextOf({ models: { reference, policy: { score: async () => outputs } } }));
  assertClose((await termAt(outputsOf([-9, -2], [-1, -1]))).offset, Math.LN2, 1e-12);
  const ahead = outputsOf([-9, -1.5], [-1.25, -1.25]);
  assertClose((await termAt(ahead)).offset, 0.6444, 1e-4);
  await assertDifferentiates(termAt, ahead, 'logProbs');
});
