import assert from 'node:assert/strict';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { packTrace } from '../../dist/model/trace.js';
import { parseBesideTraces, stringifyBesideTraces } from '../../dist/store/traces.js';
import { scratch } from '../support/scratch.js';

const state = [[1], [2, 3]].map((ids) => ({ trace: packTrace(ids, Uint8Array.from([...ids, ...ids])) }));

test('traces are read back from a file of any size, and a changed byte is found', () => {
  const folder = scratch();
  const [text, file] = [stringifyBesideTraces(folder, state), join(folder, 'traces.bin')];
  const bytes = readFileSync(file);
  truncateSync(file, 5e9);
  assert.deepEqual(parseBesideTraces(folder, text), state);
  writeFileSync(file, bytes.with(-1, 9));
  assert.throws(() => parseBesideTraces(folder, text), /traces.bin: this file is damaged/);
});
