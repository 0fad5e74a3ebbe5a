// `node test/support/run.js [long | cuda]` finds a suite's test files, and runs them.
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { root } from './needs.js';
import { fillQueue } from './queue.js';
import { scratch } from './scratch.js';
import { isShared, suiteOf, testFiles } from './test-files.js';

// More than the cores, since tests wait for servers and for each other's first stages.
const PROCESSES = { main: Math.min(availableParallelism() + 2, 10), long: 3, cuda: 2 };
const BATCH = 'test/support/batch.js';

const suite = process.argv[2] ?? 'main';
const files = testFiles().filter((file) => suiteOf(file) === suite);
if (files.length === 0) throw new Error(`No test is in the suite "${suite}". Name none, long or cuda.`);

/** Node's runner gives every process the same flags, and tsx would slow the tests of dist/. */
function underTsx(file) {
  const args = JSON.stringify(['--import', 'tsx', file]);
  const launcher = `const { status } = require('node:child_process').spawnSync(process.execPath, ${args}, { stdio: 'inherit' });
    process.exitCode = status ?? 1;`;
  return join(scratch({ 'tsx.cjs': launcher }), 'tsx.cjs');
}

const shared = files.filter(isShared);
const batchesFor = (extension, most) => shared.filter((file) => file.endsWith(extension)).slice(0, most);
const queue = (process.env.RLR_TEST_QUEUE = fillQueue(shared));
process.chdir(root);

// The batches of dist/ start last: they hold the most work, and end together however late each began.
const processes = [
  ...files.filter((file) => !isShared(file)).map((file) => (file.endsWith('.ts') ? underTsx(file) : file)),
  ...batchesFor('.ts', 2).map(() => underTsx(BATCH)),
  ...batchesFor('.js', PROCESSES[suite]).map(() => BATCH),
];
run({ files: processes, concurrency: PROCESSES[suite] })
  .on('test:fail', ({ todo }) => todo || (process.exitCode = 1))
  .compose(spec)
  .on('end', () => {
    const left = readdirSync(queue);
    if (left.length > 0) throw new Error(`${left.length} test files were never run.`);
  })
  .pipe(process.stdout);
