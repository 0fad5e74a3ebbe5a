// Runs many test files in one process: those that it is given, in that order, or else those that it takes from run.js's
// queue. Loading rlr, compiling its schemas and warming up cost a second or two in each process.
import { resolve } from 'node:path';
import { after, describe } from 'node:test';
import { pathToFileURL } from 'node:url';
import { frozen } from './frozen.js';
import { takeFrom } from './queue.js';
import { sharedCache } from './stage-cache.js';

const isOfSource = process.execArgv.includes('tsx');
const code = `../../${isOfSource ? 'src' : 'dist'}`;
const { addon } = await import(`${code}/device/native.js`);
const { allParts } = await import(`${code}/parts/catalog.js`);
frozen(allParts());

const environment = { ...process.env, RLR_CACHE: sharedCache };

/** As a suite, so that its hooks are its own. What an earlier file did to the environment and the threads is undone. */
function runFile(path) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, environment);
  addon().setThreads(1);
  return new Promise((done) => {
    describe(path, async () => {
      // First, since a hook that fails stops those after it. None runs if the file does not load.
      after(() => done());
      await import(pathToFileURL(resolve(path))).catch((error) => {
        done();
        throw error;
      });
    });
  });
}

const given = process.argv.slice(2);
const files = given.length > 0 ? given : takeFrom(process.env.RLR_TEST_QUEUE, isOfSource ? '.ts' : '.js');
// Otherwise a file that ended the process with 0 would hide the rest of its tests.
const fail = () => (process.exitCode = 1);
process.on('exit', fail);
for (const file of files) await runFile(file);
process.off('exit', fail);
