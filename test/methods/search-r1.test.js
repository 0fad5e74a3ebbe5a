import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadRecipe } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { createPart } from '../../dist/parts/registry.js';
import { contextOf, exampleOf, rolloutOf } from '../parts/parts.js';
import { firstSteps } from '../support/methods/search-demos.js';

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
