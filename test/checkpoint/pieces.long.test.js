// A tensor that is read a few rows at a time gives what it gives whole.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { hashTensor, hashWeights } from '../../dist/checkpoint/identity.js';
import { openSafetensors } from '../../dist/checkpoint/safetensors.js';
import { openFolder, openModelSource } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { blueprintOf } from '../../dist/families/catalog.js';
import { loraBlueprintOf, resolveLora } from '../../dist/nn/lora.js';
import { bufferedReader, PIECE_ELEMENTS, piecesOf, sizeOf, tensorsIn } from '../../dist/nn/parameters.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { randomFloats } from '../device/twins.js';
import { LIMITS, quiet, SMALL } from '../support/models.js';
import { scratch } from '../support/scratch.js';

// Its MLP's matrices are two pieces each, and meet inside a panel.
const shape = { ...SMALL, layers: 1, width: 40, heads: 2, mlp: Math.ceil(PIECE_ELEMENTS / 40) + 99 };

async function hashWhole({ config, openWeights }) {
  const [hash, valuesOf] = [createHash('sha256'), bufferedReader(await openWeights())];
  for (const tensor of tensorsIn(blueprintOf(config).parameters)) hashTensor(hash, tensor.name, valuesOf(tensor));
  return hash.digest('hex');
}

test('in loading, hashing, rounding and merging; and damage in a later piece is found', async () => {
  const [base, adapter, device] = [scratch(), scratch(), new CpuDevice('mixed')];
  const made = await openModelSource({ shape, chat: true }, 1, quiet);
  const model = await LocalModel.load(made, device, LIMITS);
  assert.equal(await model.weightsSha256(), await hashWhole(made));
  await model.save(base);

  const source = await openFolder(base, true, quiet);
  const lora = resolveLora({ rank: 1, quantize: 'nf4' }, blueprintOf(source.config));
  const { parameters } = loraBlueprintOf(blueprintOf(source.config), lora);
  const noise = randomFloats(Math.max(...tensorsIn(parameters).map(sizeOf)), 'adapter');
  const read = (_, into) => into.set(noise.subarray(0, into.length));
  const adapted = await LocalModel.load({ ...source, adapter: { base: source, read } }, device, LIMITS, { lora });
  await adapted.save(adapter);
  const merged = await openFolder(adapter, true, quiet);
  assert.equal((await hashWeights(merged)).digest('hex'), await hashWhole(merged));

  const [file, large] = [join(base, 'model.safetensors'), tensorsIn(blueprintOf(source.config).parameters).at(-3)];
  const bytes = readFileSync(file);
  bytes[bytes.length - 4 * (257 * 40 + 40) - 8] ^= 1;
  writeFileSync(file, bytes);
  assert.throws(() => bufferedReader(openSafetensors([file]))(piecesOf(large)[0]), /down_proj.weight is damaged/);
});
