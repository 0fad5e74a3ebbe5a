// Loaded into rlr with --import. It counts the moments of each kind that the process passes, and sends the process a
// signal at one of them: STRIKE="<kind> <number> <signal>". With STRIKE_COUNTS, it writes the counts to that file.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { LocalModel } from '../../dist/policy/local-model.js';

const [target, number, signal] = (process.env.STRIKE ?? '').split(' ');
const { writeFileSync, writeSync } = fs;
const counts = {};

function pass(kind, detail) {
  counts[kind] = (counts[kind] ?? 0) + 1;
  if (kind !== target || counts[kind] !== Number(number)) return false;
  writeSync(2, `\nstruck before ${detail}\n`);
  return process.kill(process.pid, signal);
}

function before(owner, name, look) {
  const original = owner[name];
  owner[name] = function (...args) {
    look.apply(this, args);
    return original.apply(this, args);
  };
}

Error.stackTraceLimit = 30;
// A model writes its files in its own turn, whose stack does not show who asked.
let publisher;
for (const name of ['mkdirSync', 'writeFileSync', 'fsyncSync', 'renameSync', 'rmSync']) {
  before(fs, name, () => {
    const { stack } = new Error();
    const caller = /saveModel|writeSafetensors/.test(stack)
      ? publisher
      : /saveCheckpoint|pruneCheckpoints|publishFolder(?![^]*saveCheckpoint)/.exec(stack)?.[0];
    if (!caller) return;
    publisher = caller;
    pass(caller === 'publishFolder' ? 'stage' : 'checkpoint', `${name} in ${caller}`);
  });
}
syncBuiltinESMExports();

for (const name of ['_write', '_writev']) before(fs.WriteStream.prototype, name, () => pass('download', 'a piece'));

before(Object.getPrototypeOf(new Database(':memory:').prepare('SELECT 1')), 'run', function () {
  if (this.database.inTransaction) pass('database', /^\w+(?: OR \w+)?(?: (?:INTO|FROM))? ?\w*/.exec(this.source)[0]);
});

// A signal that can be caught is handled on a later turn of the event loop, so these wait for it.
const { generate, update } = LocalModel.prototype;
LocalModel.prototype.generate = async function (requests, options) {
  if (new Error().stack.includes('runBench')) before(options, 'onFinish', () => pass('evaluation', 'a sample'));
  else if (pass('sampling', 'the rollouts')) await sleep(100);
  return generate.call(this, requests, options);
};
LocalModel.prototype.update = async function (...args) {
  if (pass(this.generated.replies === 0 ? 'stage' : 'update', 'an update')) await sleep(100);
  return update.apply(this, args);
};

process.on('exit', () => process.env.STRIKE_COUNTS && writeFileSync(process.env.STRIKE_COUNTS, JSON.stringify(counts)));
