// The league's figures in docs/results.md: a line of results.json for each.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

const FILE = new URL('results.json', import.meta.url);

export const readResults = () => (existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : {});

export function recordResult(section, name, figures) {
  const results = readResults();
  (results[section] ??= {})[name] = figures;
  const sorted = (record) => Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
  const line = ([key, value]) => `    ${JSON.stringify(key)}: ${JSON.stringify(value)}`;
  const block = ([key, rows]) => `  ${JSON.stringify(key)}: {\n${sorted(rows).map(line).join(',\n')}\n  }`;
  writeFileSync(FILE, `{\n${sorted(results).map(block).join(',\n')}\n}\n`);
}
