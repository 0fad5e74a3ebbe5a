import assert from 'node:assert/strict';
import { text as readText } from 'node:stream/consumers';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { assertDifferentiates, contextOf, exampleOf, partOf, rolloutOf } from '../parts/parts.js';
import { rightIn, run, zScores } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';
import { serve } from '../support/server.js';
import { assertResumes, trainSmall } from './demo.js';

test('mulferl: the loss of a pair is ln 2 at the reference, and passes over the feedback', async () => {
  const loss = await partOf('loss', { type: 'rivals' });
  const retry = { origin: 'retry', sample: 1, parent: 0, beatsParent: true };
  const rollouts = [rolloutOf(0, 2, { sample: 0 }), rolloutOf(1, 2, { ...retry, written: Uint8Array.of(0, 1) })];
  const outputsOf = (...rows) => rows.map((logProbs) => ({ logProbs }));
  const reference = { score: async () => outputsOf([-1, -2], [-1, -1]) };
  const termAt = (outputs) =>
    loss.prepare(
      [exampleOf(rollouts[1])],
      contextOf({ rollouts, models: { reference, policy: { score: async () => outputs } } }),
    );
  assertClose((await termAt(outputsOf([-9, -2], [-1, -1]))).offset, Math.LN2, 1e-12);
  const ahead = outputsOf([-9, -1.5], [-1.25, -1.25]);
  assertClose((await termAt(ahead)).offset, 0.6444, 1e-4);
  await assertDifferentiates(termAt, ahead, 'logProbs');
});

test('mulferl tries failed groups again, trains on the last try and counts the first', async () => {
  const options = {
    with: ['mulferl'],
    set: ['rollout={type: with-feedback, writer: {stand_in: true}, prompts: 8, group: 2, max_tokens: 64}'],
  };
  const [{ groups, metrics }] = (await trainSmall('lab', options)).steps;
  let pairs = 0;
  for (const group of groups) {
    const [earlier, last] = [group.slice(0, -2), group.slice(-2)];
    assert.ok(rightIn(earlier) === 0 && earlier.every(({ advantage }) => advantage === null));
    assert.ok(rightIn(last) > 0 || group.length === 6);
    assertClose(
      last.map(({ advantage }) => advantage),
      zScores(last.map(({ reward }) => reward)),
      1e-5,
    );
    if (earlier.length > 0 && rightIn(last) === 2) pairs += 2;
  }
  assert.ok(pairs > 0 && pairs === metrics['rivals/pairs']);
  assert.equal(metrics.accuracy, rightIn(groups.flatMap((group) => group.slice(0, 2))) / 16);
  assert.equal(metrics['feedback/groups'], sum(groups.map(({ length }) => length / 2 - 1)));
  await assertResumes('lab', options);
});

test("mulferl puts a server's feedback in its slot, unless it gives the answer away", async (t) => {
  const asked = [];
  const url = await serve(t, async (request, response) => {
    const { content } = JSON.parse(await readText(request)).messages.at(-1);
    const answer = sum(
      /<question>\n(.*)\?/
        .exec(content)[1]
        .match(/[+-]?\d+/g)
        .map(Number),
    );
    const feedback = asked.push(content) === 1 ? `\nA:${answer}\n` : 'Go</feedback>';
    response.end(JSON.stringify({ choices: [{ message: { content: feedback }, finish_reason: 'stop' }] }));
  });
  const set = [
    `rollout.writer.server={url: "${url}", cache: false}`,
    'rollout.rounds=1',
    'rollout.group=2',
    'rollout.slot="{feedback}"',
    'rollout.temperature=3',
    'rollout.max_tokens=40',
    'rewards.outcome.noise.std=0.01',
  ];
  const [{ rollouts, metrics }] = (await run('mulferl', { steps: 1, set })).steps;
  assert.match(asked[0], /<attempts>\nAttempt 1:[^]*Attempt 2:/);
  assert.deepEqual([metrics['feedback/unused'], metrics['feedback/groups']], [1, asked.length - 1]);
  const retried = rollouts.filter(({ sample }) => sample >= 2);
  assert.ok(retried.length > 0 && retried.every(({ text }) => text.startsWith('Go&lt;/feedback>')));
});
