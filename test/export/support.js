import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { extendContext } from '../../dist/families/rope.js';
import { exportModel } from '../../dist/index.js';
import { range } from '../../dist/util/collections.js';
import { LIMITS, quiet } from '../support/models.js';
import { needs } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { askPeer } from '../support/pipelines.js';
import { scratch } from '../support/scratch.js';

export const PROMPT = 'What is 12 + 30?';
export const LLAMA_CONTEXT = 256;
export const newPath = (name = 'out') => join(scratch(), name);

/** rlr's greedy completion to PROMPT, with any adapter kept apart as in training. */
export async function greedyReply(model, contextTokens = 0) {
  const source = await openModelSource({ source: model, chat: true }, 0, quiet);
  extendContext(source.config, contextTokens);
  const options = { fixed: true, lora: source.adapter?.settings };
  const loaded = await LocalModel.load(source, new CpuDevice('float32'), LIMITS, options);
  const context = source.tokenizer.encodePrompt(PROMPT);
  const [reply] = await loaded.generate([{ context, maxTokens: 8, seed: 0 }], { temperature: 0, topK: 0, topP: 1 });
  const [{ logProbs, alternativeLogProbs: best }] = await loaded.score([{ context, tokens: reply.tokens }], {
    temperature: 1,
    alternatives: 2,
  });
  const leads = reply.tokens.map((_, at) => best[2 * at] - best[2 * at + 1]);
  loaded.dispose();
  return { tokenizer: source.tokenizer, context, tokens: reply.tokens, logProbs, leads };
}

export const exported = async (subject, options) => (await exportModel({ subject, out: newPath(), ...options })).out;
const largestGap = (a, b) => Math.max(...a.map((value, at) => Math.abs(value - b[at]))).toExponential(1);

/** A case with a `base` is exported as an adapter, and put on that base by the class that its card names. */
export async function checkInPython(t, cases, values = []) {
  const [models, replies] = [[], []];
  for (const { subject, base, dtype } of cases) {
    replies.push(await greedyReply(subject));
    const folder = await exported(subject, { adapter: base !== undefined, dtype });
    const [loader] = /AutoModel\w+/.exec(readFileSync(join(folder, 'README.md'), 'utf8'));
    models.push({ folder, base, loader, prompt: PROMPT, tokens: replies.at(-1).tokens });
  }
  const answer = askPeer('load_export.py', { models, values });
  cases.forEach(({ name, base, dtype = 'float32' }, at) => {
    const [theirs, ours] = [answer.models[at], replies[at]];
    t.diagnostic(`${name}: ${largestGap(theirs.logProbs, ours.logProbs)}`);
    assert.deepEqual([theirs.complaints, theirs.context], [[], ours.context], name);
    if (!base) assert.deepEqual([theirs.dtype, theirs.stops], [`torch.${dtype}`, ours.tokenizer.stopIds], name);
    assertClose(theirs.logProbs, ours.logProbs, 2e-4, name);
  });
  return answer.rounded;
}

/** `ask` is llama.cpp's, which must find the same lead of the best id at each step of a `greedyReply`. */
export async function checkLeads(t, ask, { tokenizer, context, tokens, leads }, tolerance) {
  // The server holds back half a character, so a letter is forced, and the probabilities from before that are read.
  const forced = { temperature: 0, logit_bias: [[tokenizer.encode('a').at(-1), 1000]], n_probs: 2, n_predict: 1 };
  const found = [];
  for (const at of range(tokens.length)) {
    const answer = await ask('/completion', { ...forced, prompt: [...context, ...tokens.slice(0, at)] });
    const [best, second] = answer.completion_probabilities[0].top_logprobs;
    assert.equal(best.id, tokens[at]);
    // A difference of logits: the server's float32 sum over the vocabulary, which is off by 1e-4, cancels.
    found.push(best.logprob - second.logprob);
  }
  t.diagnostic(largestGap(found, leads));
  assertClose(found, leads, tolerance);
}

const { RLR_TEST_LLAMA_SERVER: llamaServer = '', RLR_TEST_OLLAMA: ollama = '' } = process.env;
export const needsLlama = () => needs(existsSync(llamaServer), "llama.cpp's server (set RLR_TEST_LLAMA_SERVER)");
export const needsOllama = () => needs(existsSync(ollama), 'Ollama (set RLR_TEST_OLLAMA)');

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a server on loopback until the test ends. `launch(port)` gives its arguments and environment. */
async function startServer(t, program, health, launch) {
  const port = await freePort();
  const { args, env } = launch(port);
  const child = spawn(program, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  t.after(() => child.kill());
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(url + health).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`${program} ended:\n${log}`);
    await sleep(50);
  }
  const ask = async (path, body) => {
    const response = await fetch(url + path, body && { method: 'POST', body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}\n${log.split('goroutine')[0].slice(-2000)}`);
    return response.json();
  };
  return { ask, env, program, url };
}

/** With float32 keys and values, so that only the file decides how far it is from rlr. */
export const startLlamaCpp = (t, file) =>
  startServer(t, llamaServer, '/health', (port) => ({
    args: [
      '-m',
      file,
      ...`--host 127.0.0.1 --port ${port} -t 1 -c ${LLAMA_CONTEXT} -np 1 -fa off -ctk f32 -ctv f32 --no-warmup --offline`.split(
        ' ',
      ),
    ],
    env: { HOME: scratch() },
  }));

/** The dead proxy keeps it on this machine. */
export const startOllama = (t) =>
  startServer(t, ollama, '/api/version', (port) => ({
    args: ['serve'],
    env: { HOME: scratch(), OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: '1', HTTPS_PROXY: 'http://127.0.0.1:1' },
  }));
