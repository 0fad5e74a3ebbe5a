import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { loadRecipe, resume, train } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { createPart } from '../../dist/parts/registry.js';
import { mean } from '../../dist/util/numbers.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { demo, trainSmall } from './demo.js';
import { contextOf, exampleOf, rolloutOf } from '../parts/parts.js';

const ONE_STEP = { steps: 1, set: ['rollout.prompts=8'] };
const callsOf = ({ turns }) => turns.flatMap(({ calls }) => calls);
const firstSteps = async (method) => Object.values(await demo(method, ONE_STEP)).map(({ steps }) => steps[0]);

test('a fact changes from one episode to the next, so no guess succeeds', async () => {
  const [{ groups, rollouts }] = (await trainSmall('lab-facts', ONE_STEP)).steps;
  for (const group of groups) {
    const word = group[0].problem.prompt.slice(0, 3);
    const facts = group.flatMap(
      (rollout) => callsOf(rollout).find((call) => call.arguments?.query === word)?.text ?? [],
    );
    assert.ok(new Set(facts).size >= Math.min(facts.length, Math.max(2, facts.length - 1)));
  }
  const guesses = rollouts.filter((rollout) => callsOf(rollout).length === 0);
  assert.ok(guesses.length > 3 && guesses.every(({ correct }) => !correct));
  assert.ok(rollouts.some(({ correct }) => correct));
});

test('search-r1 allows two searches and a last turn, answers an invalid turn, and masks all that it inserts', async () => {
  const [plain, changed] = await firstSteps('search-r1');
  const warned = ({ rollouts }) => rollouts.filter(({ turns }) => turns[0].warning);
  assert.equal(warned(plain).length, 0);
  assert.ok(warned(changed).length > 0 && warned(changed).every(({ turns }) => turns.length > 1));
  assert.deepEqual(
    [plain, changed].map(({ rollouts }) => Math.max(...rollouts.map(({ turns }) => turns.length))),
    [4, 3],
  );
  const searching = changed.rollouts.filter(({ turns }) => turns.length === 3 && turns[2].text.endsWith('</search>'));
  assert.ok(
    searching.length > 0 && searching.every(({ reward, turns }) => reward === 0 && turns[2].calls.length === 0),
  );
  for (const { tokens, written, turns } of changed.rollouts) {
    const inserted = turns
      .slice(0, -1)
      .map(({ warning, observation }) =>
        warning ? `\n${observation}\n` : `\n\n<information>${observation}</information>\n\n`,
      );
    assert.equal(byteTokenizer.decode([...tokens].filter((_, at) => written?.[at] === 0)), inserted.join(''));
  }
  assert.ok('kl' in changed.metrics && !('kl' in plain.metrics));
});

test("search-r1's losses ignore the log-probabilities of retrieved tokens", async () => {
  const { recipe } = await loadRecipe({ recipe: 'lab-facts', with: ['search-r1'] });
  const rollout = rolloutOf(1, 4, { written: Uint8Array.of(1, 0, 0, 1) });
  const examples = [exampleOf(rollout, { advantages: new Float32Array(4).fill(1) })];
  const reference = { score: async () => [{ logProbs: new Float32Array(4).fill(-1.5) }] };
  assert.equal(recipe.losses.length, 2);
  for (const spec of recipe.losses) {
    const loss = await createPart('loss', spec, { seed: 1, warn() {} });
    const term = await loss.prepare(examples, contextOf({ models: { reference } }));
    const slice = { sequence: new Int32Array(4), token: Int32Array.of(0, 1, 2, 3) };
    const valueAt = (...logProbs) =>
      term.objective(slice, { logProbs: Float32Array.from(logProbs) }, { logProbs: new Float32Array(4) });
    assert.equal(valueAt(-1, -9, -0.1, -1), valueAt(-1, -1, -1, -1), spec.type);
    assert.notEqual(valueAt(-1.1, -1, -1, -1), valueAt(-1, -1, -1, -1), spec.type);
  }
});

test('r1-searcher-plus pays its bonus to the most frugal right episodes, and imitates the right ones', async () => {
  const [, { groups, rollouts, metrics }] = await firstSteps('r1-searcher-plus');
  const bonuses = groups.flatMap((group) => {
    const counts = group.map((rollout) => callsOf(rollout).length);
    const variance = mean(counts.map((count) => (count - mean(counts)) ** 2));
    const fewest = Math.min(...counts.filter((_, at) => group[at].correct));
    return group.map(({ correct, reward, scores }, at) => {
      const bonus = correct && counts[at] === fewest ? Math.min(2 * variance, 2) : 0;
      assertClose(reward, correct + bonus - (scores.well_formed.value ? 0 : 2), 1e-6);
      return bonus;
    });
  });
  assert.ok(bonuses.some((bonus) => bonus > 0));
  assert.equal(metrics['internalise/examples'], rollouts.filter(({ correct }) => correct).length);
});

test('lets gives a repeated search less credit than a new one', async () => {
  const [, { rollouts }] = await firstSteps('lets');
  const uneven = rollouts.filter(({ advantages, advantage, scores }) => {
    const values = scores.overlap_score.steps?.flatMap(({ value }) => value ?? []) ?? [];
    return advantages && Math.abs(advantage) > 1e-6 && new Set(values).size > 1;
  });
  assert.ok(uneven.length > 0);
  for (const { advantages, turns, scores } of uneven) {
    const answering = advantages[turns.at(-1).start];
    const searches = scores.overlap_score.steps.slice(0, -1).map(({ value }) => value);
    searches.forEach((value, at) =>
      assert.equal(Math.sign(advantages[turns[at].start] - answering), Math.sign(value - mean(searches))),
    );
  }
});

test('search-p1 tells wrong episodes apart by how far along the path they got', async () => {
  const [plain, changed] = await firstSteps('search-p1');
  const wrong = ({ rollouts }) => rollouts.filter(({ correct }) => !correct);
  assert.ok(wrong(plain).every(({ reward }) => reward === 0));
  const formed = wrong(changed).filter(({ scores }) => scores.well_formed.value);
  const guesses = formed.filter((rollout) => callsOf(rollout).length === 0);
  const halfway = formed.filter(
    (rollout) =>
      !guesses.includes(rollout) &&
      callsOf(rollout).every(
        (call) =>
          rollout.problem.prompt === `${call.arguments.query}??` && rollout.text.endsWith(`>${call.text}</answer>`),
      ),
  );
  assert.ok(guesses.length > 0 && halfway.length > 0);
  for (const { reward } of guesses) assertClose(reward, 0.1, 1e-6);
  for (const rollout of halfway) {
    // One hop of two, and an answer that is halfway. Only the first call was of use.
    const useful = 1 / callsOf(rollout).length;
    assertClose(rollout.reward, 0.3 * 0.5 * useful + 0.6 * (0.8 * 0.5 + 0.2 * useful) + 0.1, 1e-6);
  }
});

test('router-r1 pays a right answer more if it came from the cheap model', async () => {
  const [plain, changed] = await firstSteps('router-r1');
  const rewardsBy = ({ rollouts }, model) =>
    rollouts
      .filter(
        (one) =>
          one.correct &&
          callsOf(one)
            .map(({ info }) => info?.model)
            .join() === model,
      )
      .map(({ reward }) => reward);
  assert.deepEqual(
    ['s', 'l'].map((model) => mean(rewardsBy(plain, model))),
    [1, 1],
  );
  assert.ok(mean(rewardsBy(changed, 's')) > mean(rewardsBy(changed, 'l')) + 0.2);
  assert.ok(
    changed.rollouts.every(({ correct, reward, scores }) =>
      scores.well_formed.value ? correct || reward === 0 : reward === -1,
    ),
  );
});

test('a run searches a folder, and will not resume once the folder has changed', async () => {
  const [corpus, store] = [scratch({ 'a.txt': 'B7X' }), scratch()];
  const set = [
    `tools.search.corpus=${corpus}`,
    'train.steps=1',
    'rollout.prompts=1',
    'eval.bench=[]',
    'rewards=[random]',
  ];
  const { run, steps } = await train({ recipe: 'lab-facts', set, store, threads: 1 });
  assert.ok(steps[0].metrics.tool_calls > 0);
  writeFileSync(join(corpus, 'b.txt'), 'C8Y');
  await assert.rejects(resume({ run, steps: 2, store, threads: 1 }), ({ message }) =>
    message.includes(basename(corpus)),
  );
});
