// docs/results.md: the text of template.md, with each {{name}} filled from the league's figures or from tables.json.
import { readFileSync, writeFileSync } from 'node:fs';
import { NOTICE, page, table } from '../../scripts/markdown.js';
import { readResults } from '../league/results.js';
import { leagueFillings } from '../league/tables.js';
import { readTables } from './tables.js';

export function resultsPage(league = readResults(), tables = readTables()) {
  const fillings = leagueFillings(league);
  for (const [name, [heading, ...rows]] of Object.entries(tables)) fillings[name] = table(heading, rows);
  const fill = (_, name) => page(fillings[name]).trim() || '**Not measured.**';
  const template = readFileSync(new URL('template.md', import.meta.url), 'utf8');
  return page(NOTICE, template.trim().replace(/\{\{([\w-]+)\}\}/g, fill));
}

export function writeResultsPage() {
  writeFileSync(new URL('../../docs/results.md', import.meta.url), resultsPage());
  console.error('Wrote docs/results.md');
}
