// Compares rlr's IFEval checkers with lm-eval's.
//   node test/peers/compare-ifeval.js --record                  rewrites the verdicts that `npm test` holds rlr to
//   node test/peers/compare-ifeval.js <prompts> <responses>     prints the agreement on real replies
// <prompts> is IFEval's input_data.jsonl, and <responses> has lines of {prompt, response}. Each prompt is graded on
// its own reply, which mostly passes, and on four replies to other prompts, which mostly fail.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gradeConstraints } from '../../dist/grade/constraints.js';
import { cases } from '../fixtures/rewards/ifeval-cases.js';

const parseLines = (text) => text.trim().split('\n').map(JSON.parse);

function peerVerdicts(rows) {
  const python = process.env.RLR_PEER_PYTHON ?? '.venv/bin/python';
  const input = rows.map((row) => JSON.stringify(row)).join('\n');
  return parseLines(execFileSync(python, [join(import.meta.dirname, 'ifeval_verdicts.py')], { input }).toString());
}

function record() {
  const verdicts = peerVerdicts(cases);
  const recorded = {};
  cases.forEach(({ label }, index) => {
    recorded[label] ??= { strict: '', lenient: '' };
    for (const mode of ['strict', 'lenient']) recorded[label][mode] += Number(verdicts[index][mode][0]);
  });
  const file = join(import.meta.dirname, '../fixtures/rewards/ifeval-verdicts.json');
  writeFileSync(file, `${JSON.stringify(recorded, null, 1)}\n`);
}

function compare(promptsFile, responsesFile) {
  const replies = new Map(parseLines(readFileSync(responsesFile, 'utf8')).map((row) => [row.prompt, row.response]));
  const prompts = parseLines(readFileSync(promptsFile, 'utf8')).filter(({ prompt }) => replies.has(prompt));
  const rows = [0, 1, 101, 202, 303].flatMap((shift) =>
    prompts.map((row, index) => ({ ...row, reply: replies.get(prompts[(index + shift) % prompts.length].prompt) })),
  );
  const theirs = peerVerdicts(rows);
  const table = {};
  for (const mode of ['strict', 'lenient']) {
    const ours = rows.map((row) => gradeConstraints(row.reply, row, mode).checks.map(({ passed }) => passed));
    rows.forEach((row, index) =>
      row.instruction_id_list.forEach((id, position) => {
        for (const key of [id, 'all']) {
          const counts = (table[key] ??= { verdicts: 0, passed: 0, onlyRlrPasses: 0, onlyPeerPasses: 0 });
          const [our, their] = [ours[index][position], theirs[index][mode][position]];
          counts.verdicts++;
          counts.passed += their;
          counts.onlyRlrPasses += our && !their;
          counts.onlyPeerPasses += their && !our;
        }
      }),
    );
    const right = (verdicts) => verdicts.slice(0, prompts.length).filter((row) => row.every(Boolean)).length;
    const peerRight = right(theirs.map((verdict) => verdict[mode]));
    console.log(`${mode}: of ${prompts.length} own replies, rlr passes ${right(ours)} and lm-eval ${peerRight}`);
  }
  console.table(Object.fromEntries(Object.entries(table).sort()));
}

if (process.argv[2] === '--record') record();
else compare(...process.argv.slice(2));
