// A project that is moved or copied works with its own files.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { compare, evaluate, exportModel, importStores, resume, show, sweep } from '../../dist/index.js';
import { project, QUIET, trainAdapter } from './project.js';

function query(sql, ...values) {
  const database = new Database('runs/rlr.db');
  try {
    const statement = database.prepare(sql);
    return statement.reader ? statement.pluck().all(...values) : statement.run(...values);
  } finally {
    database.close();
  }
}

function go(top, from, to, carry = renameSync) {
  carry(join(top, from), join(top, to), { recursive: true });
  process.chdir(join(top, to));
}

const lengthen = (steps, options) => resume({ ...QUIET, run: 'b', steps, ...options });
const benchesOf = async (options) => [
  ...new Set((await show({ run: 'b', ...options })).evals.map(({ bench }) => bench)),
];
const benchesIn = (folder) => [join(folder, 'data.jsonl:validation'), join(folder, 'bench.jsonl')];

async function assertAtHome(steps) {
  const evaluations = query('SELECT count(*) FROM evaluations');
  assert.deepEqual(await benchesOf(), benchesIn(process.cwd()));
  assert.equal((await show({ run: 'b' })).best_step, 0);
  await compare({ ...QUIET, subjects: ['b@0', 'b'] });
  assert.deepEqual(query('SELECT count(*) FROM evaluations'), evaluations);
  await evaluate({ ...QUIET, subject: 'b' });
  await exportModel({ ...QUIET, subject: 'b', out: `out-${steps}` });
  const { weights_sha256: weights } = await lengthen(steps);
  assert.deepEqual(await benchesOf(), benchesIn(process.cwd()));
  return weights;
}

test('a moved project goes on as one that stayed, and so does a copy whose original is spoilt', async (context) => {
  const top = await project(context);
  const whole = await trainAdapter({ name: 'whole', set: ['train.steps=3'] });
  await trainAdapter();
  assert.deepEqual(query("SELECT recipe ->> '$.dataset.source' FROM runs WHERE name = 'b'"), ['<project>/data.jsonl']);
  go(top, 'p', 'q');
  const evaluations = query('SELECT count(*) FROM evaluations');
  await evaluate({ ...QUIET, subject: 'b' });
  assert.deepEqual(query('SELECT count(*) FROM evaluations'), evaluations);
  await assertAtHome(2);
  go(top, 'q', 'r', cpSync);
  for (const name of ['data.jsonl', 'bench.jsonl', 'reward.mjs', 'runs/a/step-000002/model.safetensors'])
    writeFileSync(join(top, 'q', name), 'spoilt');
  assert.equal(await assertAtHome(3), whole.weights_sha256);

  go(top, 'r', 's', cpSync);
  await importStores({ ...QUIET, sources: ['../r/runs'] });
  assert.deepEqual(await benchesOf(), benchesIn(join(top, 's')));
  rmSync('data.jsonl');
  await assert.rejects(lengthen(4), /s\/data\.jsonl does not exist/);
});

test('a secret is read again from the recipe at its new place', async (context) => {
  const top = await project(context);
  const keyed = readFileSync('adapter.yaml', 'utf8').replace('reward.mjs', 'reward.mjs, api_key: abcdefgh12345678');
  writeFileSync('adapter.yaml', keyed);
  await trainAdapter();
  go(top, 'p', 'q');
  assert.match(query("SELECT recipe FROM runs WHERE name = 'b'")[0], /secret: .* in <project>\/adapter\.yaml/);
  assert.equal((await lengthen(2)).status, 'finished');
});

test('a sweep knows its runs after a move', async (context) => {
  const top = await project(context);
  await trainAdapter({ name: 'g-s1', group: 'g', set: ['seed=1'] });
  go(top, 'p', 'q');
  const { runs } = await sweep({ ...QUIET, recipes: ['adapter.yaml'], name: 'g', seeds: [1] });
  assert.deepEqual([runs[0].action, runs[0].bench], ['skip', join(top, 'q/bench.jsonl')]);
});

test('a file outside the project stays where it is', async (context) => {
  const top = await project(context);
  renameSync('bench.jsonl', '../bench.jsonl');
  await trainAdapter({ set: ['eval.bench=[../bench.jsonl]'] });
  mkdirSync('../deeper');
  writeFileSync('../deeper/bench.jsonl', 'another');
  go(top, 'p', 'deeper/p');
  await lengthen(2);
  assert.deepEqual(await benchesOf(), [join(top, 'bench.jsonl')]);
});

test('a store may be moved alone, and then its project too', async (context) => {
  const top = await project(context);
  await trainAdapter();
  const store = join(top, 'elsewhere/runs');
  mkdirSync('../elsewhere');
  writeFileSync('../elsewhere/data.jsonl', 'another');
  renameSync('runs', store);
  await lengthen(2, { store });
  assert.deepEqual(await benchesOf({ store }), benchesIn(join(top, 'p')));
  go(top, 'p', 'q');
  await lengthen(3, { store });
  assert.deepEqual(await benchesOf({ store }), benchesIn(join(top, 'q')));
});

for (const [how, carry] of Object.entries({ moved: renameSync, copied: cpSync })) {
  test(`a run with absolute paths and no place on record follows a project that is ${how}`, async (context) => {
    const top = await project(context);
    await trainAdapter();
    const absolute = "recipe = replace(recipe, '<project>', ?), environment = json_remove(environment, '$.place')";
    query(`UPDATE runs SET ${absolute}`, process.cwd());
    go(top, 'p', 'q', carry);
    await assertAtHome(2);
  });
}
