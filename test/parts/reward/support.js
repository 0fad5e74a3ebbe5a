import assert from 'node:assert/strict';
import { Ajv } from 'ajv';
import { builtInParts } from '../../../dist/parts/catalog.js';

const ajv = new Ajv({ useDefaults: true, strict: false });

/** Creates a reward as a recipe would, and closes it when the test ends. */
export async function create(t, type, given = {}) {
  const definition = builtInParts('reward').find((reward) => reward.type === type);
  const options = structuredClone(given);
  assert.ok(ajv.validate(definition.options, options), ajv.errorsText());
  const reward = await definition.create(options, { name: type, seed: 1, warn() {} });
  t.after(() => reward.close?.());
  return reward;
}

/**
 * Rows are texts, or {text, answer, prompt, columns, facts, tokens, group}, with any other fields of the problem in
 * `facts`. Each row is its own group unless it names one.
 */
export function completions(rows) {
  return rows.map((row, index) => {
    const {
      text = '',
      answer = null,
      prompt = 'Why?',
      columns = {},
      facts,
      ...rest
    } = typeof row === 'string' ? { text: row } : row;
    return {
      problem: { id: String(index), prompt, answer, columns, ...facts },
      text,
      group: index,
      sample: 0,
      finish: 'stop',
      ...rest,
    };
  });
}

export const score = (reward, rows, context = {}) => reward.score(completions(rows), { step: 0, ...context });
export const scoreWith = async (t, type, options, rows, context) =>
  score(await create(t, type, options), rows, context);
export const values = (scores) => scores.map(({ value }) => value);
export const userError = (message) => ({ name: 'UserError', message });
