// Made-up episodes in the byte tokenizer, and a method's parts as its overlay has them.
import { loadRecipe } from '../../../../dist/index.js';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { createPart } from '../../../../dist/parts/registry.js';
import { rolloutOf } from '../../parts.js';

/** A turn is {text, observation, reward, entropy, ...}. `frame` gives the text between two turns. */
export function episodeOf(outcome, specs, { frame = (text) => text, ...rest } = {}) {
  const [tokens, written, entropies] = [[], [], []];
  const append = (text, own, entropy) => {
    for (const id of byteTokenizer.encode(text)) (tokens.push(id), written.push(own), entropies.push(entropy));
    return tokens.length;
  };
  const turns = specs.map(({ text = 'ab', observation = 'o', reward = null, entropy = 1, ...more }, at) => {
    const [start, end] = [tokens.length, append(text, 1, entropy)];
    if (at < specs.length - 1) append(frame(observation), 0, 0);
    return { start, end, text, observation, reward, calls: [], ...more };
  });
  const text = turns.map((turn) => turn.text).join('\n');
  const sampled = { tokens, entropies, written: Uint8Array.from(written), logProbs: written.map((own) => 0 - own) };
  return rolloutOf(outcome, 0, { ...sampled, text, turns, finish: 'stop', ...rest });
}

const SEAMS = { rewards: 'reward', shapers: 'shaper', modifiers: 'modifier', losses: 'loss' };

/** The last part of one list of the guessing demo under a method. */
export async function partIn(method, list, set = []) {
  const { recipe } = await loadRecipe({ recipe: 'lab-guessing', with: [method], set });
  return createPart(SEAMS[list], recipe[list].at(-1), { seed: 1, warn() {} });
}

/** Of a value for each token, that of each turn's last. */
export const byTurn = ({ turns }, values) => turns.map(({ end }) => values[end - 1]);
