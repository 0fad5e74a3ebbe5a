// Scorers against transformers and TRL: exported from here, trained on there, and saved there to be loaded here.
// To record the peers' values again, run this file with RLR_RECORD=1.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exportModel } from '../../../dist/index.js';
import { familyFolder } from '../../support/families.js';
import { needsPeers, peerPython, root } from '../../support/needs.js';
import { assertClose } from '../../support/numbers.js';
import { scratch } from '../../support/scratch.js';
import { engine, refuses, scoresOf, trainOn, withChatTemplate } from './support.js';

const RECORD = join(root, 'test/fixtures/scorers/peers.json');
const PAIRS = [
  { prompt: 'The sky is', chosen: ' blue.', rejected: ' made of cheese.' },
  { prompt: '2+2=', chosen: '4, of course', rejected: '5' },
  { prompt: 'Größe', chosen: ' ist gut', rejected: ' ist grün' },
];
const STEPS = [
  { prompt: '7+2-3?', completions: ['7+2=9', '9-3=5', 'A:5'], labels: [true, false, true] },
  { prompt: 'Why?', completions: ['Because.'], labels: [false] },
];
const turn = (role, content) => ({ role, content });
const asChats = ({ prompt, chosen, rejected }) => ({
  chosen: [turn('user', prompt), turn('assistant', chosen)],
  rejected: [turn('user', prompt), turn('assistant', rejected)],
});
const asTexts = ({ prompt, chosen, rejected }) => ({ chosen: prompt + chosen, rejected: prompt + rejected });
const padded = (family) => familyFolder(family, { pad_token_id: 256 });

const CASES = [
  { model: padded('llama3'), rows: PAIRS.map((pair, at) => ({ ...pair, margin: at / 2 })), center: 0.1 },
  { model: withChatTemplate(padded('qwen2')), rows: PAIRS.map(asChats), lora: { rank: 2 } },
  { model: padded('gpt2'), rows: PAIRS.map(asTexts) },
  { model: familyFolder('qwen3'), rows: STEPS, type: 'prm' },
  { model: familyFolder('gpt2'), rows: STEPS, type: 'prm', lora: { rank: 2 } },
];

for (const one of CASES) {
  const { model, rows, type = 'reward-model', lora } = one;
  const { run, weights_sha256 } = await trainOn(rows, { model, type, lora, scorer: { init_std: 0.2 } });
  Object.assign(one, { type, run, folder: join(scratch(), 'exported'), out: scratch() });
  assert.equal((await exportModel({ ...engine, subject: run, out: one.folder })).weights_sha256, weights_sha256);
}

async function scoresBy(source, { type, rows }) {
  if (type !== 'prm') {
    const replies = PAIRS.map(({ prompt, chosen }) => ({ prompt, text: chosen }));
    return (await scoresOf({ source }, replies)).map(({ value }) => value);
  }
  const replies = rows.map(({ prompt, completions }) => ({ prompt, text: completions.join('\n') }));
  return (await scoresOf({ source }, replies)).flatMap(({ steps }) => steps.map(({ value }) => value));
}

/** A stage that starts from `model` meets the peer's loss, gradient and scores in its first step. */
async function assertAgrees(model, one, { loss, grad_norm: norm, scores }) {
  const { type, rows, center } = one;
  const losses = center && [{ type: 'bradley-terry', center }];
  const [{ metrics }] = (await trainOn(rows, { model, type, losses })).steps;
  assertClose([metrics.loss / loss, metrics.grad_norm / norm], [1, 1], 1e-4, `${type} from ${model}`);
  // Outside training, products are in 16 bits.
  assertClose(await scoresBy(model, one), scores, 0.05);
}

test('live: transformers loads our exports, TRL finds our loss, and we load what they save', needsPeers(), async () => {
  const printed = execFileSync(peerPython, [join(root, 'test/peers/scorers_peer.py')], {
    input: JSON.stringify(CASES),
    stdio: 'pipe',
  });
  const results = JSON.parse(printed.toString().trim().split('\n').at(-1));
  if (process.env.RLR_RECORD) writeFileSync(RECORD, `${JSON.stringify(results)}\n`);
  for (const [at, one] of CASES.entries()) await assertAgrees(one.out, one, results[at]);
});

test('recorded: losses, gradients and scores are those of TRL and transformers', async () => {
  const results = JSON.parse(readFileSync(RECORD));
  for (const [at, one] of CASES.entries()) {
    await assertAgrees(one.folder, one, results[at]);
    assertClose(await scoresBy(one.run, one), results[at].scores, 0.05);
  }
});

test('an export says how to load it, and refuses a form that has no head', async () => {
  assert.match(readFileSync(join(CASES[0].folder, 'README.md'), 'utf8'), /AutoModelForSequenceClassification/);
  assert.match(readFileSync(join(CASES[3].folder, 'README.md'), 'utf8'), /pipeline_tag: token-classification/);
  for (const form of ['adapter', 'gguf'])
    await refuses(exportModel({ ...engine, subject: CASES[1].run, out: scratch(), [form]: true }), /only as a whole/);
});
