import { join } from 'node:path';
import { createPart } from '../../../dist/parts/registry.js';
import { resolvePart } from '../../../dist/recipe/resolve-part.js';
import { scratch } from '../../support/scratch.js';

/** A tool's only function, as `call(text, context)`, and the warnings that it gave. */
export async function toolOf(t, spec) {
  const warnings = [];
  const files = await resolvePart('tool', spec, spec.type, undefined);
  const tool = await createPart('tool', spec, { seed: 1, warn: (message) => warnings.push(message) });
  t.after(() => tool.close?.());
  const [{ call, parameters, description }] = tool.functions;
  const ask = (text, context = {}) => call({ [parameters.required[0]]: text }, { training: true, ...context });
  return { call: ask, warnings, files, description, models: tool.models };
}

export const fileOf = (name, content) => join(scratch({ [name]: content }), name);

export const jsonLines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');

/** Calls `answer(body, request)` for each request. It returns JSON, or [status, text]. */
export const jsonHandler = (answer) => async (request, response) => {
  const reply = await answer(JSON.parse(Buffer.concat(await request.toArray())), request);
  const [status, text] = Array.isArray(reply) ? reply : [200, JSON.stringify(reply)];
  response.writeHead(status).end(text);
};
