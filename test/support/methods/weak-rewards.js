// For the methods that work with a poor reward, with none, or by choosing their data.
import { join } from 'node:path';
import { createPart } from '../../../dist/parts/registry.js';
import { frozen } from '../frozen.js';
import { scratch } from '../scratch.js';

const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const folder = scratch({
  'reworded.jsonl': lines([{ question: 'Two and two?', paraphrase: 'Twice $2?', answer: '4' }]),
  'plain.jsonl': lines([{ question: '2+2?', answer: '4' }]),
  'phrases.jsonl': lines([
    { completion: 'Wait, I need to think. Hence, thus; WAIT. Alternatively not.', judge: 0.3 },
    { completion: 'Wait, I need to think. Hence, thus. Alternatively not.', judge: 0.6 },
    { completion: `wait thus hence therefore perhaps ${'a '.repeat(24)}`, judge: 0 },
  ]),
});
export const file = (name) => join(folder, name);
export const make = (seam, spec) => createPart(seam, spec, { seed: 1, warn() {} });
export const SMALL_LAB = frozen(['dataset.limit=64']);
export const answerOf = ({ text }) => /A:(\d+)$/.exec(text)?.[1];
