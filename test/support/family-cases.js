// The models of test/families/cases/, as transformers makes them, and what it computes on them.
// A case is {config, lora?, deep?}: a config.json, settings of PEFT's LoraConfig, and whether its gradients in mixed
// precision are held to transformers' own in bfloat16, which pass the usual tolerance. RLR_FAMILY=a,b keeps only those files.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';
import { frozen } from './frozen.js';
import { coefficients, sampleBatch } from './models.js';
import { peerPython, root } from './needs.js';
import { sharedCache } from './stage-cache.js';

export const TEMPERATURE = 0.8;
const PEER = join(root, 'test/peers/families_peer.py');

const files = readdirSync(join(root, 'test/families/cases')).filter(
  (file) => process.env.RLR_FAMILY?.split(',').includes(basename(file, '.js')) ?? true,
);
const modules = await Promise.all(files.map((file) => import(`../families/cases/${file}`)));
export const FAMILY_CASES = frozen(Object.assign({}, ...modules.map((module) => module.default)));

function requestOf({ config, lora }) {
  const sequences = sampleBatch().map((sequence, index) => ({
    ...sequence,
    coefficients: sequence.tokens.map((_, token) => coefficients(index, token)),
  }));
  const text = JSON.stringify({ config, lora, sequences, temperature: TEMPERATURE, files: BYTE_TOKENIZER_FILES });
  const key = createHash('sha256').update(readFileSync(PEER)).update(text).digest('hex').slice(0, 16);
  return { text, folder: join(sharedCache, 'families', key) };
}

/**
 * For the whole `model` and for an `adapter` on it: its folder, a folder that holds its gradients in place of its weights,
 * and its log-probabilities on `sampleBatch`. `bfloat16` has those two as transformers computes them in that format.
 * One process answers all cases, since importing transformers takes longest.
 */
export function savedByPeer(name) {
  const { folder } = requestOf(FAMILY_CASES[name]);
  if (!existsSync(join(folder, 'result.json'))) {
    const requests = Object.values(FAMILY_CASES).map(requestOf);
    for (const request of requests) {
      mkdirSync(request.folder, { recursive: true });
      if (!existsSync(join(request.folder, 'request.json')))
        writeFileSync(join(request.folder, 'request.json'), request.text);
    }
    const env = { ...process.env, OMP_NUM_THREADS: '1' };
    execFileSync(peerPython, [PEER, ...requests.map((request) => request.folder)], { stdio: 'pipe', env });
  }
  const result = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8'));
  const of = (kind) => ({
    folder: join(folder, kind),
    gradients: join(folder, `${kind}-gradients`),
    deep: FAMILY_CASES[name].deep,
    logProbs: result[kind].float32,
    bfloat16: { gradients: join(folder, `${kind}-gradients-bfloat16`), logProbs: result[kind].bfloat16 },
  });
  return { model: of('model'), adapter: of('adapter') };
}
