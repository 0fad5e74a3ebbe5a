// The maths grader beside Math-Verify: agreement with recorded verdicts, speed, and the slowest hostile input.
// Usage: RLR_DATA=<folder with grading/graded-outputs.jsonl> node bench/grader.js
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gradeMath } from '../dist/grade/math.js';
import { HOSTILE } from '../test/grade/math/hostile.js';

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** CPU time of every thread, so a busy machine does not inflate it, and compiling and garbage collection count. */
function timed(work) {
  const start = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(start);
  return { result, seconds: (user + system) / 1e6 };
}

function runPeer(rows) {
  const python = process.env.RLR_PEER_PYTHON ?? '.venv/bin/python';
  const script = join(import.meta.dirname, 'peers/math_verify_peer.py');
  const peer = spawnSync(python, [script], { input: JSON.stringify(rows), encoding: 'utf8' });
  if (peer.status !== 0)
    fail(
      `Math-Verify did not run. Set RLR_PEER_PYTHON to a Python with math-verify installed.\n${peer.stderr || peer.error}`,
    );
  return JSON.parse(peer.stdout);
}

const file = join(process.env.RLR_DATA ?? '.', 'grading/graded-outputs.jsonl');
if (!existsSync(file))
  fail(`${file} does not exist. Set RLR_DATA to the folder that holds grading/graded-outputs.jsonl.`);
const rows = readFileSync(file, 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

// One pass each. Strict goes first, so it pays for warming up.
const ours = ['strict', 'lenient'].map((extraction) => {
  const { result, seconds } = timed(() => rows.map((row) => gradeMath(row.completion, row.answer, extraction).correct));
  return { name: `rlr, ${extraction}`, verdicts: result, seconds };
});
const slowest = HOSTILE.map(({ name, reply, gold }) => ({
  name,
  ...timed(() => gradeMath(reply, gold, 'lenient')),
})).reduce((worst, next) => (next.seconds > worst.seconds ? next : worst));
const peer = runPeer(rows);

function summarise({ verdicts, seconds }) {
  const count = (said, recorded) =>
    rows.filter((row, index) => verdicts[index] === said && row.correct === recorded).length;
  return {
    'agreement %': Number(((100 * (count(true, true) + count(false, false))) / rows.length).toFixed(2)),
    'false accepts': count(true, false),
    'false rejects': count(false, true),
    'ms per completion': Number(((1000 * seconds) / rows.length).toFixed(3)),
    'speed ratio': Number((peer.seconds / seconds).toFixed(1)),
  };
}

const graders = [...ours, { ...peer, name: `Math-Verify ${peer.version}` }];
console.log(`${rows.length} graded replies`);
console.table(Object.fromEntries(graders.map((grader) => [grader.name, summarise(grader)])));
console.log(`Slowest of ${HOSTILE.length} hostile inputs: ${(1000 * slowest.seconds).toFixed(1)} ms (${slowest.name})`);
