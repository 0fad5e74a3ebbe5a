// node bench/study.js <study> [--store <dir>] [--only a,b] [--threads N] [--no-train]
// Trains what a study in bench/studies/ still lacks, five seeds of each variant, and prints its table.
// Once every variant is there, it records the table in bench/results/tables.json and writes docs/results.md.
import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { compare, resume, runs, show, train } from '../dist/index.js';
import { code, table } from '../scripts/markdown.js';
import { writeResultsPage } from './results/page.js';
import { recordTable } from './results/tables.js';

const SEEDS = [1, 2, 3, 4, 5];
const WATCHED = ['eval.bench=[validation]', 'eval.every=12', 'train.checkpoint_every=0', 'eval.keep_best=false'];

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    store: { type: 'string', default: 'runs/studies' },
    only: { type: 'string' },
    threads: { type: 'string', default: '1' },
    'no-train': { type: 'boolean' },
  },
});
const studies = readdirSync(new URL('studies', import.meta.url))
  .filter((file) => file.endsWith('.js') && file !== 'columns.js')
  .map((file) => file.slice(0, -3));
if (!studies.includes(positionals[0])) {
  console.error(`Name a study: ${studies.join(', ')}.`);
  process.exit(2);
}
const { variants, asked, columns } = await import(`./studies/${positionals[0]}.js`);
const engine = { store: flags.store, threads: Number(flags.threads) };
const names = Object.keys(variants);

if (!flags['no-train']) {
  for (const group of flags.only?.split(',') ?? names) {
    const { recipe = 'lab-hard', set = [], ...rest } = variants[group];
    const accuracies = [];
    for (const seed of SEEDS) {
      const name = `${group}-s${seed}`;
      const begun = (await runs(engine)).runs.some(({ run }) => run === name);
      const request = { ...engine, ...rest, recipe, name, group, set: [...WATCHED, `seed=${seed}`, ...set] };
      const { evals } = await (begun ? resume({ ...engine, run: name }) : train(request));
      accuracies.push(evals.at(-1).accuracy.toFixed(3));
    }
    console.error(group, ...accuracies);
  }
}

if (!flags.only) {
  const finished = (await runs(engine)).runs.filter(({ status }) => status === 'finished');
  const runsOf = (name) => finished.filter(({ group }) => group === name);
  const subjects = names.filter((name) => runsOf(name).length === SEEDS.length);
  const { efficiency } = await compare({ ...engine, subjects, bench: ['lab-hard:validation'] });
  const tested = await compare({ ...engine, subjects, bench: ['lab-hard'], ...asked });
  const heading = ['', ...Object.keys(columns)];
  const rows = [];
  for (const [at, name] of subjects.entries()) {
    const comparison = tested.comparisons[at - 1];
    const row = {
      comparison,
      first: tested.comparisons[0],
      result: comparison?.b_result ?? tested.comparisons[0].a_result,
      efficiency: efficiency[at],
      baseline: efficiency[0],
      runs: await Promise.all(runsOf(name).map(({ run }) => show({ ...engine, run }))),
    };
    rows.push([code(name), ...Object.values(columns).map((cell) => cell(row))]);
  }
  console.log(table(heading, rows));
  if (subjects.length === names.length) {
    recordTable(positionals[0], [heading, ...rows]);
    writeResultsPage();
  } else console.error(`Not recorded: ${names.length - subjects.length} of ${names.length} variants are unfinished.`);
}
