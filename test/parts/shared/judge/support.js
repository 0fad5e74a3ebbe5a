import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { createPart } from '../../../../dist/parts/registry.js';
import { resolvePart } from '../../../../dist/recipe/resolve-part.js';
import { completions } from '../../reward/support.js';
import { scratch } from '../../../support/scratch.js';
import { serve } from '../../../support/server.js';

export const reply = (content, more = {}) => ({
  choices: [{ message: { role: 'assistant', content }, finish_reason: 'stop', ...more }],
  usage: { prompt_tokens: 10, completion_tokens: 3 },
});

/** `chances` maps the most probable first tokens to their probabilities. */
export function firstToken(chances) {
  const top = Object.entries(chances).map(([token, chance]) => ({ token, logprob: Math.log(chance) }));
  return reply(top[0].token, { logprobs: { content: [{ ...top[0], top_logprobs: top }] }, finish_reason: 'length' });
}

/**
 * A chat server. `answer` gets the text in each fence by its name, and {prompt, body, headers, response, count}. It
 * returns the message, a whole body, or nothing if it has dealt with `response` itself.
 */
export async function mockJudge(t, answer) {
  const requests = [];
  const url = await serve(t, async (request, response) => {
    const body = JSON.parse(await readAll(request));
    const prompt = body.messages.at(-1).content;
    const fenced = [...prompt.matchAll(/^<(\w+)>\n(.*?)\n<\/\1>$/gms)].map(([, name, inside]) => [name, inside]);
    const seen = { prompt, body, path: request.url, headers: request.headers, fenced: Object.fromEntries(fenced) };
    requests.push({ ...seen, at: performance.now() });
    const answered = await answer(seen.fenced, { ...seen, response, count: requests.length });
    if (answered !== undefined) response.end(JSON.stringify(typeof answered === 'string' ? reply(answered) : answered));
  });
  return { url: `${url}/v1`, requests };
}

export async function createJudge(options, warn = () => {}) {
  const spec = { type: 'judge', ...options };
  await resolvePart('reward', spec, 'the reward', undefined);
  return createPart('reward', spec, { seed: 1, warn });
}

/** Scores rows with a judge whose server answers as `answer` does. */
export async function judged(t, options, rows, answer, context = {}) {
  const { url, requests } = await mockJudge(t, answer);
  const [metrics, warnings] = [{}, []];
  const reward = await createJudge({ ...options, server: { url, ...options.server } }, (text) => warnings.push(text));
  const log = (name, value) => (metrics[name.replace(/^judge_|\/judge$/g, '')] = value);
  const scores = await reward.score(rows[0].problem ? rows : completions(rows), { step: 1, log, ...context });
  return { scores, values: scores.map(({ value }) => value), requests, metrics, warnings };
}

export function jsonLines(rows) {
  const file = join(scratch(), 'rows.jsonl');
  writeFileSync(file, rows.map((row) => JSON.stringify(row)).join('\n'));
  return file;
}
