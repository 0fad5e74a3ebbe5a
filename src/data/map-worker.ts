// The child process that runs a `dataset.map` in JavaScript or TypeScript.
import { uniformAt } from '../util/random.js';
import { describe, serve } from '../worker/serve.js';
import type { MapReply, MapRequest } from './map.js';

// Each load must give the same rows.
let draws = 0;
Math.random = () => uniformAt('map', draws++);

const asJson = (_: string, value: unknown): unknown => (typeof value === 'bigint' ? String(value) : value);

await serve('map', async (map, line) => {
  const { rows, start } = JSON.parse(line) as MapRequest;
  const results: MapReply['results'] = [];
  for (const [at, values] of rows.entries()) {
    // JavaScript reads a misspelt column as undefined, and would write that word into the prompt.
    let lacks: string | undefined;
    const row = new Proxy(values, {
      get(cells, name) {
        if (typeof name === 'string' && !(name in cells) && !/^(then|toJSON)$/.test(name)) lacks = name;
        return cells[name as string];
      },
    });
    const hadWord = JSON.stringify(values).includes('undefined');
    try {
      const result = await map(row, start + at);
      if (result === undefined)
        return { results, error: { message: 'it returned nothing. Return the new columns, or null to drop the row' } };
      const json = JSON.stringify(result, asJson);
      if (lacks && !hadWord && json.includes('undefined'))
        return { results, error: { message: 'it wrote the word "undefined"' }, lacks };
      results.push(JSON.parse(json));
    } catch (error) {
      return { results, error: describe(error), lacks };
    }
  }
  return { results };
});
