// The tables of docs/results.md other than the league's. In tables.json, each is a list of rows with the heading first.
import { readFileSync, writeFileSync } from 'node:fs';

const FILE = new URL('tables.json', import.meta.url);

export const readTables = (file = FILE) => JSON.parse(readFileSync(file, 'utf8'));

export function recordTable(name, rows, file = FILE) {
  const block = ([key, table]) =>
    `  ${JSON.stringify(key)}: [\n${table.map((row) => `    ${JSON.stringify(row)}`).join(',\n')}\n  ]`;
  const tables = Object.entries({ ...readTables(file), [name]: rows });
  writeFileSync(file, `{\n${tables.map(block).join(',\n')}\n}\n`);
}
