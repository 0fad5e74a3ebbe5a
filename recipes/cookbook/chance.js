// Seeded choices, so that the cookbook's scripts write the same data on every machine.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';

let draws = 0;
export const random = () => createHash('sha256').update(String(draws++)).digest().readUInt32BE() / 2 ** 32;
export const between = (low, high) => low + Math.floor(random() * (high - low + 1));
export const pick = (items) => items[between(0, items.length - 1)];

export const shuffled = (items) =>
  items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

/** One wording of a pattern, or of one of a list of them: "{Hi|Hello} $name", with `values.name` for $name. */
export function word(patterns, values = {}) {
  let text = Array.isArray(patterns) ? pick(patterns) : patterns;
  while (text.includes('{')) text = text.replace(/\{([^{}]*)\}/g, (_, options) => pick(options.split('|')));
  return text.replace(/\$(\w+)/g, (_, name) => values[name]);
}

export const writeRows = (file, rows) => writeFileSync(file, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
