// Compares rlr with transformers on a real model: its chat prompts, and under a random LoRA adapter its
// log-probabilities and the adapter's gradients. Each program in turn holds the model in float32.
// Usage: RLR_PEER_PYTHON=<python> node scripts/compare-model.js <hub id or folder>
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSafetensors } from '../dist/checkpoint/safetensors.js';
import { openModelSource } from '../dist/checkpoint/source.js';
import { CpuDevice } from '../dist/device/cpu/cpu-device.js';
import { availableCores } from '../dist/device/cpu/machine.js';
import { addon } from '../dist/device/native.js';
import { LocalModel } from '../dist/policy/local-model.js';
import { randomAdapter } from '../test/support/families.js';
import { ADAMW, coefficients, gradientsOf, LIMITS, quiet } from '../test/support/models.js';
import { peerPython, root } from '../test/support/needs.js';
import { relativeError } from '../test/support/numbers.js';

const CHAT = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Ava has 12 apples and eats 5. How many are left?' },
];
const REPLIES = ['12 - 5 = 7. The answer is 7.', '12 apples, less 5, leaves 8'];

const open = (source) => openModelSource({ source, chat: true }, 0, quiet);
const base = await open(process.argv[2]);
const { tokenizer } = base;
const name = base.origin.name;
const folder = randomAdapter(JSON.parse(base.files['config.json']), name, { lora_alpha: 0.03 });
const sequences = REPLIES.map((reply, index) => {
  const tokens = tokenizer.encode(reply);
  return {
    context: tokenizer.encodePrompt(CHAT),
    tokens,
    coefficients: tokens.map((_, at) => coefficients(index, at)),
  };
});

const request = { model: name, adapter: folder, sequences, texts: REPLIES, chats: [CHAT] };
const settings = { saveAs: null, temperature: 1, optimizer: ADAMW, steps: 0 };
writeFileSync(join(folder, 'request.json'), JSON.stringify({ ...request, ...settings }));
execFileSync(peerPython, [join(root, 'test/peers/transformers_peer.py'), folder], { stdio: 'pipe' });
const peer = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8'));
const readGradient = openSafetensors([join(folder, 'gradients.safetensors')]);
assert.deepEqual(REPLIES.map(tokenizer.encode), peer.ids);
if (tokenizer.renderPrompt(CHAT) === peer.rendered[0]) assert.deepEqual(sequences[0].context, peer.chatIds[0]);
else
  console.log(
    'The prompts differ, as they do where a template prints the date:',
    tokenizer.renderPrompt(CHAT),
    peer.rendered[0],
  );

addon().setThreads(availableCores());
for (const precision of ['mixed', 'float32']) {
  const [source, device] = [await open(folder), new CpuDevice(precision)];
  const model = await LocalModel.load(source, device, LIMITS, { lora: source.adapter.settings });
  const logProbs = (await model.score(sequences, { temperature: 1 })).flatMap((outputs) => [...outputs.logProbs]);
  const gap = Math.max(...peer.logProbs.flat().map((value, at) => Math.abs(value - logProbs[at])));
  const [found, errors] = [await gradientsOf(model, sequences, 1), []];
  for await (const tensor of model.tensors('value')) {
    const wanted = new Float32Array(tensor.values.length);
    readGradient(tensor, wanted);
    errors.push(relativeError(found.get(tensor.name), wanted));
  }
  const figures = [gap, Math.max(...errors)].map((error) => error.toExponential(1));
  console.log(`${name}, ${device.description}: log-probabilities off by ${figures[0]}, gradients by ${figures[1]}`);
  model.dispose();
}
