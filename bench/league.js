// npm run league -- [--only a,b] [--again] [--no-train] [--store <dir>] [--threads N]
// Trains what the league table still lacks, records the figures in bench/league/results.json, and writes docs/results.md.
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { allMatches } from './league/fixtures.js';
import { play } from './league/matches.js';
import { recordResult } from './league/results.js';
import { Trials } from './league/trials.js';
import { writeResultsPage } from './results/page.js';

const { values: flags } = parseArgs({
  options: {
    store: { type: 'string', default: 'runs/league' },
    only: { type: 'string' },
    again: { type: 'boolean' },
    threads: { type: 'string', default: '1' },
    'no-train': { type: 'boolean' },
  },
});

const matches = await allMatches();
const named = (wanted) => matches.filter(({ name, section }) => wanted === name || wanted === section);
const wanted = flags.only?.split(',');
const unknown = wanted?.filter((name) => named(name).length === 0) ?? [];
if (unknown.length > 0) {
  console.error(`The league has no method, variant or final named ${unknown.join(' or ')}.`);
  process.exit(2);
}

// A stage that came from the user's own cache would have no measured cost.
process.env.RLR_CACHE = resolve(join(flags.store, 'cache'));
const engine = { store: flags.store, threads: Number(flags.threads) };
const trials = new Trials(engine, { trains: !flags['no-train'], log: console.error });

for (const match of wanted?.flatMap(named) ?? matches) {
  try {
    const figures = await play(trials, match, { again: flags.again });
    if (figures) recordResult(match.section, match.name, figures);
  } catch (error) {
    console.error(`${match.name} failed: ${error.message}`);
    process.exitCode = 1;
  }
}
writeResultsPage();
