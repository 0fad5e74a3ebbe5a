// Rewards of one's own through `rlr score` and `rlr train`, and rescoring a run.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import Database from 'better-sqlite3';
import { residentWorkspace, TINY } from '../support/cli.js';
import { needsPython } from '../support/needs.js';

const { run, json, store } = residentWorkspace({
  ...TINY,
  'replies.csv': 'prompt,completion,answer\n1+1?,A:2,2\n1+1?,A:\x1b[2J3,2\n0+1?,A:1,1\n',
  'rewards.py': `def even(completions, answer, **kwargs):
    print("chatter")
    return [None if int(gold) % 2 else float(text == "A:" + gold) for text, gold in zip(completions, answer)]
def short(completions, **kwargs):
    return [1.0] * (len(completions) - 1)
def broken(completions, **kwargs):
    return kwargs["unit"]
`,
  'rewards.ts': `type Row = { text: string; problem: { answer: string }; group: number; sample: number };
export const even = (rows: Row[]) =>
  rows.map(({ text, problem }) => (Number(problem.answer) % 2 ? null : text === 'A:' + problem.answer));
export const short = (rows: Row[]) => rows.slice(1).map(() => 1);
export function broken(): never {
  throw new Error('no unit');
}
export const place = (rows: Row[], { step }: { step: number }) => rows.map((row) => 100 * step + 10 * row.group + row.sample);
`,
});

const TRAIN = ['train', 'tiny.yaml', '--threads', '1'];
const LANGUAGES = [
  { type: 'python', file: 'rewards.py', fault: /rewards\.py:7: KeyError: 'unit'/, needs: needsPython() },
  { type: 'module', file: 'rewards.ts', fault: /rewards\.ts:6: .*no unit/, needs: {} },
];

describe('rlr score and rlr train', { concurrency: 2 }, () => {
  before(() => json(...TRAIN, '--name', 'plain'));

  for (const { type, file, fault, needs } of LANGUAGES) {
    const scoreWith = (name) => run('score', 'replies.csv', '--reward', `${file}:${name}`);
    const trainWith = (name) =>
      run(...TRAIN, '--json', '--set', `rewards=[{type: ${type}, source: "${file}:${name}", name: own, workers: 1}]`);

    test(`${type}: a missing reward is counted and shown`, needs, async () => {
      const { stdout } = await scoreWith('even');
      assert.match(
        stdout,
        /^2 +1 +2 +even +1 .*\n3 +0 +2 +even +0 .*\n4 +missing +1 +even +missing +- +returned (null|None)/m,
      );
      assert.match(stdout, /^even +0\.5 +1 of 3$/m);
      assert.doesNotMatch(stdout, /chatter/);
      const trained = await trainWith('even');
      assert.match(trained.stderr, /the reward "own" is missing for \d+ of 16 rollouts/);
      assert.ok(JSON.parse(trained.stdout).steps.some(({ metrics }) => metrics['missing/own'] > 0));
    });

    test(`${type}: a wrong count, or failing always, is an error`, needs, async () => {
      for (const [outcome, ...messages] of [
        [await scoreWith('short'), /returned 2 scores for 3 completions/],
        [await scoreWith('broken'), /"broken" failed on every row/, fault],
        [await trainWith('short'), /returned 15 scores for 16 completions/],
        [await trainWith('broken'), /"own" has failed on every rollout for 3 steps/, fault],
      ]) {
        assert.deepEqual([outcome.code, outcome.stdout], [2, '']);
        for (const message of messages) assert.match(outcome.stderr, message);
      }
    });
  }

  test('a run is rescored in its own steps and groups, and keeps its originals', async () => {
    const database = new Database(join(store, 'rlr.db'));
    const ofRun = (table) => database.prepare(`SELECT * FROM ${table} WHERE run_id = 1 ORDER BY 3, 4, 5`).all();
    const originals = ofRun('rollouts');
    const { rows, changed, rescore } = await json('score', 'plain', '--reward', 'rewards.ts:place');
    const places = originals.map(({ step, group_index, sample }) => 100 * step + 10 * group_index + sample);
    assert.deepEqual([rows.map(({ total }) => total), changed], [places, 96]);
    assert.deepEqual(
      ofRun('rescored_rollouts').map(({ rescore_id, reward }) => [rescore_id, reward]),
      places.map((place) => [rescore, place]),
    );

    assert.match((await run('score', 'plain')).stdout, /^0 of 96 rollouts changed/);
    const wrong = originals.filter(({ reward }) => reward === 0).length;
    const { stdout } = await run('score', 'plain', '--reward', '{type: random, probability: 1}');
    assert.match(stdout, new RegExp(`^${wrong} of 96 rollouts changed, comparing random with math`, 'm'));
    assert.deepEqual(ofRun('rollouts'), originals);
    database.close();
  });

  test("a completion's terminal escapes are shown as text", async () => {
    const { stdout } = await run('score', 'replies.csv', '--reward', 'exact');
    assert.ok(stdout.includes('\\x1b[2J') && !stdout.includes('\x1b'), stdout);
  });
});
