// Episodes with a policy that says its lines.
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { Agent } from '../../../../dist/parts/shared/episode/agent.js';
import { createPart } from '../../../../dist/parts/registry.js';
import { resolvePart } from '../../../../dist/recipe/resolve-part.js';

export async function agentOf({ environment = {}, tools = [], warn = () => {} }) {
  const spec = structuredClone({ environment, tools });
  await resolvePart('environment', spec.environment, 'environment', undefined);
  for (const tool of spec.tools) await resolvePart('tool', tool, 'tools.0', undefined);
  return Agent.open(spec, (seam, part) => createPart(seam, part, { seed: 1, warn }));
}

/** It closes each line with the stop id, unless the line holds a stop text. The last line repeats. */
export function scripted(lines, tokenizer = byteTokenizer) {
  async function perform({ maxTokens }, request, { dialogue, onFinish }) {
    const tokens = [];
    for (let turn = 0, given = []; given; turn++) {
      const line = lines[Math.min(turn, lines.length - 1)];
      const whole = [
        ...tokenizer.encode(line),
        ...(dialogue.stops.some((stop) => line.includes(stop)) ? [] : [tokenizer.endId]),
      ];
      tokens.push(...given);
      const own = whole.slice(0, Math.min(dialogue.turnTokens, maxTokens - tokens.length));
      const room = maxTokens - tokens.push(...own) - 1;
      given = await dialogue.respond(request, {
        tokens: own,
        finish: own.length < whole.length ? 'length' : 'stop',
        room,
      });
    }
    onFinish({ tokens, logProbs: tokens.map(() => 0), entropies: tokens.map(() => 0) }, request);
  }
  const generate = (requests, options) => Promise.all(requests.map((request, at) => perform(request, at, options)));
  return { tokenizer, contextLength: 4096, generate };
}

/** Plays one episode of each row of columns. */
export async function episodesOf(agent, rows, lines, { tokenizer, prompt = 'Q?', maxTokens = 2000 } = {}) {
  const results = [];
  const openings = rows.map((columns, seed) => ({
    problem: { id: 'p', prompt, answer: null, columns },
    seed,
    maxTokens,
  }));
  await agent.play(scripted(lines, tokenizer), openings, { training: true, onEnd: (at, one) => (results[at] = one) });
  return results;
}

/** Resolves to the first of `count` episodes. */
export async function played(spec, lines, { tokenizer, prompt = 'Q?', maxTokens = 1000, count = 1, signal } = {}) {
  const results = [];
  const openings = Array.from({ length: count }, (_, seed) => ({
    problem: { id: 'p', prompt, columns: {} },
    seed,
    maxTokens,
  }));
  const agent = await agentOf(spec);
  await agent.play(scripted(lines, tokenizer), openings, {
    training: true,
    signal,
    onEnd: (at, one) => (results[at] = one),
  });
  return results[0];
}
