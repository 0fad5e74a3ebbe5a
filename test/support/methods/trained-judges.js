// Preference pairs, for the methods that train a judge or let the policy be one.
import { join } from 'node:path';
import { loadRecipe } from '../../../dist/index.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { range } from '../../../dist/util/collections.js';
import { frozen } from '../frozen.js';
import { scratch } from '../scratch.js';

// Enough to learn the forms of a verdict, though not to give good ones.
export const BRIEFLY_TAUGHT = frozen(['stages.taught.train.steps=100', 'stages.taught.dataset.limit=800']);
export const FEW = 'dataset.limit=64';

const rowOf = (at) => ({
  prompt: `${at}+1?`,
  chosen: `It is ${at + 1}.`,
  rejected: 'No </response_b> idea.',
  chosen_feedback: ['Right.'],
  rejected_feedback: 'Unhelpful.',
});
const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
export const folder = scratch({
  'pairs.jsonl': lines([...range(4).map(rowOf), { ...rowOf(4), rejected: 'It is 5.' }]),
  'more.jsonl': lines(range(3).map((at) => rowOf(10 + at))),
  'sums.jsonl': lines([{ prompt: '1+1?', answer: '2' }]),
  'mine.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 32, context: 2048}}
dataset: {source: pairs.jsonl, validation: 1}
rewards: [length]
rollout: {prompts: 2, group: 2, max_tokens: 4}
train: {steps: 1}
eval: {max_tokens: 2}
`,
});
export const [mine, pairs] = ['mine.yaml', 'pairs.jsonl'].map((name) => join(folder, name));
export const recipeWith = async (method, recipe = mine) => (await loadRecipe({ recipe, with: [method] })).recipe;
export const named = (list, name) => list.find((one) => one.name === name);
export const textOf = (ids) => byteTokenizer.decode(ids);
export const said = (text) => ({ tokens: [...byteTokenizer.encode(text), byteTokenizer.endId], finish: 'stop' });

export const critic = frozen({
  tokenizer: byteTokenizer,
  contextLength: 12,
  scorer: {
    kind: 'reward-model',
    heads: ['score'],
    members: 1,
    critique: { max_tokens: 3, template: '{question}{response}#', fence: false },
  },
});
export const replyOf = (text) => ({ problem: { id: 'p', prompt: 'Q', columns: {} }, text });
