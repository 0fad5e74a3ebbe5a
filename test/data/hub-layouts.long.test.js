import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { needsPeers, peerPython } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { filesOf, LAYOUTS } from './hub-layouts.js';

const SCRIPT = `
import json, sys
from datasets import load_dataset
loaded = [load_dataset(folder, config) for folder, config in json.loads(sys.argv[1])]
print(json.dumps([{split: sorted(set(rows["prompt"])) for split, rows in one.items()} for one in loaded]))`;

test('`datasets` takes the files that the layouts say', needsPeers(), () => {
  const layouts = Object.values(LAYOUTS);
  const folders = layouts.map((layout) => [scratch(filesOf(layout)), layout.config ?? null]);
  const env = { ...process.env, HF_HOME: scratch(), HF_HUB_OFFLINE: '1', HF_DATASETS_DISABLE_PROGRESS_BARS: '1' };
  const found = JSON.parse(execFileSync(peerPython, ['-c', SCRIPT, JSON.stringify(folders)], { env }));
  const sorted = ({ splits }) =>
    Object.fromEntries(Object.entries(splits).map(([name, files]) => [name, files.toSorted()]));
  assert.deepEqual(found, layouts.map(sorted));
});
