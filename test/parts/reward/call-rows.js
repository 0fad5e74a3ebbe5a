// Made-up calls, and files that hold them.
import { join } from 'node:path';
import { scratch } from '../../support/scratch.js';

export const fileOf = (rows) =>
  join(scratch({ 'rows.jsonl': rows.map((row) => `${JSON.stringify(row)}\n`).join('') }), 'rows.jsonl');

export const call = (parameters, name = 'f') => JSON.stringify({ name, parameters });
export const block = (...calls) => `<tool_call>\n${calls.join('\n')}\n</tool_call>`;
export const reply = (...calls) => `<think> hm </think>\n${block(...calls)}`;
export const RIGHT = call({ a: 1, b: { x: [2], y: 3 } });
export const RESPONSE = '<think> hm </think>\n<response> Hello. </response>';
