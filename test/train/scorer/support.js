// Scorers on tiny random models, trained and read in this process.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { train, UserError } from '../../../dist/index.js';
import { withRewards, requestedRewards } from '../../../dist/score/rewards.js';
import { frozen } from '../../support/frozen.js';
import { scratch } from '../../support/scratch.js';

export const engine = frozen({ store: scratch(), threads: 1 });
export const TEMPLATE =
  '{% for m in messages %}[{{ m.role }}]{{ m.content }}<|end|>\n{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}';

export function withChatTemplate(folder) {
  const config = { eos_token: '<|end|>', pad_token: '<|end|>', chat_template: TEMPLATE };
  writeFileSync(join(folder, 'tokenizer_config.json'), JSON.stringify(config));
  return folder;
}

export const rowsFile = (rows) =>
  join(scratch({ 'rows.jsonl': rows.map((row) => `${JSON.stringify(row)}\n`).join('') }), 'rows.jsonl');

export const recipeFile = (recipe) => join(scratch({ 'recipe.yaml': JSON.stringify(recipe) }), 'recipe.yaml');

/** A stage whose every batch is all of `rows`. Adam's usual epsilon would magnify the rounding of tiny gradients. */
export const stageOn = (rows, { train: own, dataset, ...rest }) => ({
  type: 'reward-model',
  dataset: { source: rowsFile(rows), ...dataset },
  optimizer: { epsilon: 1e-3 },
  train: { steps: 1, batch: rows.length, lr: 1e-2, precision: 'float32', ...own },
  ...rest,
});

export const trainOn = (rows, stage, options) =>
  train({ ...engine, recipe: recipeFile(stageOn(rows, stage)), ...options });

/** The reward `model` outside training. A completion is {prompt, text} and perhaps `answer` and `stepEnds`. */
export async function scoresOf(spec, replies) {
  const rewards = await requestedRewards({ reward: [JSON.stringify({ type: 'model', ...spec })] });
  const completions = replies.map(({ prompt, answer = null, ...rest }, group) => {
    return { problem: { id: `${group}`, prompt, answer, columns: {} }, group, sample: 0, finish: 'stop', ...rest };
  });
  const scored = await withRewards(rewards, engine, (set, context) => set.score(completions, context));
  return scored.map(({ scores }) => scores.model);
}

export const refuses = (promise, message) =>
  assert.rejects(promise, (error) => {
    assert.ok(error instanceof UserError, error.stack);
    assert.match(error.message, message);
    return true;
  });
