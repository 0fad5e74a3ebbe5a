// Random calls on a recurrent model, for any device.
import assert from 'node:assert/strict';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { range } from '../../dist/util/collections.js';
import { uniformAt } from '../../dist/util/random.js';
import { randomFolder, TINY_CONFIG } from '../support/families.js';
import { LIMITS, quiet } from '../support/models.js';

export const SAMPLING = { temperature: 2, topK: 0, topP: 1 };

// Attention lies above a convolution and below one, so that a wrong state also spoils keys and values.
const CONFIG = {
  ...TINY_CONFIG,
  model_type: 'lfm2',
  hidden_size: 16,
  num_attention_heads: 2,
  block_auto_adjust_ff_dim: false,
  intermediate_size: 16,
  num_hidden_layers: 3,
  full_attn_idxs: [1],
  max_position_embeddings: 512,
};

const sources = new Map();

/** With 65 taps, a state takes as much room as two pages, and depends on most of a short context. */
export function recurrentSource(taps) {
  const open = () => openModelSource({ source: randomFolder({ ...CONFIG, conv_L_cache: taps }), chat: true }, 1, quiet);
  return sources.get(taps) ?? sources.set(taps, open()).get(taps);
}

/** About one token in eight ends a turn. */
export async function recurrentModel(device, limits, taps = 65) {
  const source = await recurrentSource(taps);
  const tokenizer = { ...source.tokenizer, stopIds: range(32).map((at) => 8 * at + 7) };
  return LocalModel.load({ ...source, tokenizer }, device, { ...LIMITS, ...limits });
}

/** Goes on for as long as there is room, but for some episodes that end early. */
export const episodes = (turnTokens) => ({
  stops: [],
  turnTokens,
  respond: async (request, { room }) =>
    room < 6 || uniformAt(request, room) < 0.1 ? null : range(room % 5).map((at) => 8 * at),
});

/** Sampled tokens must have the log-probabilities of scoring each sequence alone. */
export async function assertExact(scorer, requests, replies) {
  for (const [at, { tokens, logProbs, given = 0 }] of replies.entries()) {
    const [alone] = await scorer.score([{ context: requests[at].context, tokens }], SAMPLING);
    assert.equal(logProbs.filter((value) => value === 0).length, given);
    assert.deepEqual(
      logProbs,
      logProbs.map((value, token) => value && alone.logProbs[token]),
    );
  }
}

/** Calls whose contexts fork from, and go on from, those of earlier calls. */
export async function assertRandomCallsAreExact(model, scorer, random, calls) {
  const paths = [[1]];
  for (const call of range(calls)) {
    const requests = range(random.integer(1, 3)).flatMap((prompt) => {
      const path = random.pick(paths.slice(-8)).slice(0, 60);
      const kept = path.slice(0, path.length - random.pick([0, 0, random.integer(0, path.length - 1)]));
      const context = [...kept, ...range(random.pick([0, 1, 2, 18])).map(() => random.integer(0, 1))];
      paths.push(context);
      const seed = 100 * call + 10 * prompt;
      return range(random.integer(1, 3)).map((at) => ({ context, maxTokens: random.integer(1, 30), seed: seed + at }));
    });
    const dialogue = call % 2 === 1 ? episodes(random.pick([3, 20])) : undefined;
    const replies = await model.generate(requests, { ...SAMPLING, dialogue, inOrder: random.uniform() < 0.3 });
    await assertExact(scorer, requests, replies);
    paths.push(...replies.map(({ tokens }, at) => [...requests[at].context, ...tokens]));
  }
}
