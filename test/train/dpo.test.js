// The dpo stage: its loss against TRL and finite differences, its data, and its training.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { labTask } from '../../dist/lab/chains/task.js';
import { dryRun, resume, train } from '../../dist/index.js';
import { range } from '../../dist/util/collections.js';
import { jsonl, listening, quiet, taskOf } from '../data/helpers.js';
import { familyFolder } from '../support/families.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { sharedCache } from '../support/stage-cache.js';

process.env.RLR_CACHE = sharedCache;
const engine = { store: scratch(), threads: 1 };
const [user, assistant, system] = ['user', 'assistant', 'system'].map((role) => (content) => ({ role, content }));

test("TRL's preference formats are read", async () => {
  const [ask, good, bad] = [user('Sky?'), assistant('Blue.'), assistant('Green.')];
  const pair = { chosen: 'Blue.', rejected: 'Green.' };
  const history = [system('Be brief.'), user('Hi'), assistant('Hello'), ask];
  const whole = (chosen, rejected) => ({ chosen, rejected, continuesPrompt: true });
  for (const [row, prompt, expected = pair, spec] of [
    [{ prompt: 'Sky?', ...pair }, 'Sky?'],
    [{ prompt: [ask], chosen: [good], rejected: [bad] }, [ask]],
    [{ chosen: [...history, good], rejected: [...history, bad] }, history],
    [{ prompt: 'Sky?', chosen: [ask, good], rejected: [ask, bad], messages: [ask, good] }, [ask]],
    [
      { prompt: history.slice(0, 2), chosen: [...history.slice(2), good], rejected: [...history.slice(2), bad] },
      history,
    ],
    [{ q: 'Sky?', a: 'Blue.', b: 'Green.' }, 'Sky?', pair, { fields: { prompt: 'q', chosen: 'a', rejected: 'b' } }],
    [{ chosen: 'The sky is blue.', rejected: 'The sky is black.' }, 'The sky is', whole(' blue.', ' black.')],
    [{ chosen: '天空是🙂', rejected: '天空是🙃' }, '天空是', whole('🙂', '🙃')],
  ]) {
    const heard = listening();
    const [problem] = (await taskOf([row], spec, heard)).train;
    assert.deepEqual([problem.prompt, problem.preference, problem.completion], [prompt, expected, expected.chosen]);
    assert.deepEqual(heard.warnings, []);
  }
  const faulty = [[bad], [ask, good], [user('Sea?'), bad]].map((rejected) => ({ chosen: [ask, good], rejected }));
  const { rejected } = await taskOf([{ chosen: [ask, good], rejected: [ask, bad] }, ...faulty]);
  assert.deepEqual(
    rejected.map(({ line, reason }) => [line, /are the same|same up to a turn/.test(reason)]),
    [
      [2, true],
      [3, true],
      [4, true],
    ],
  );
});

test("the lab's chosen completions are right and its rejected ones wrong", () => {
  const task = labTask();
  for (const problem of task.validation) {
    const verdicts = Object.values(task.preferenceOf(problem)).map(
      (reply) => task.check(reply, problem, 'strict').correct,
    );
    assert.deepEqual(verdicts, [true, false]);
  }
});

const PAIRS = range(40).map((at) => ({ prompt: `${at}?`, chosen: 'yes', rejected: at === 1 ? 'yes' : 'no' }));
const model = familyFolder('qwen2');
const folder = scratch({
  'pairs.jsonl': jsonl(PAIRS),
  'texts.jsonl': jsonl([{ chosen: 'It is blue', rejected: 'It is red' }]),
  'dpo.yaml': `type: dpo\nmodel: ${model}\ndataset: {source: pairs.jsonl, validation: 8}\ntrain: {steps: 4, batch: 4, lr: 1.0e-3}`,
  'chain.yaml': `extends: dpo.yaml\nmodel: first\nstages: [{name: first, type: dpo, model: ${model}, train: {steps: 4, batch: 4, lr: 1.0e-3}}]`,
});
const request = (name, ...set) => ({ ...engine, recipe: join(folder, name), set });

test('a dpo stage learns held-out pairs, resumes exactly, and measures from the policy as it began', async () => {
  const heard = listening();
  const { steps, weights_sha256: weights } = await train({ ...request('dpo.yaml'), ...heard });
  assert.match(heard.warnings[0], /1 have no pair of different completions/);
  assert.deepEqual([steps[0].metrics.loss, steps[0].metrics.margin], [Math.LN2, 0]);
  assert.ok(steps[3].metrics.loss < 0.6);
  assert.equal(steps[3].metrics['validation/pair_accuracy'], 1);

  const stopper = new AbortController();
  const reporter = {
    ...quiet.reporter,
    start: () => ({ update: (done) => done === 2 && stopper.abort(), finish() {} }),
  };
  const { run, status } = await train({ ...request('dpo.yaml'), reporter, signal: stopper.signal });
  assert.deepEqual([status, (await resume({ ...engine, run })).weights_sha256], ['interrupted', weights]);

  const split = await train(request('dpo.yaml', 'train.micro_batch=8', 'train.steps=1'));
  assertClose(split.steps[0].metrics.grad_norm / steps[0].metrics.grad_norm, 1, 1e-2);
  for (const set of [[], ['lora.rank=2']]) {
    const [{ metrics }] = (await train(request('chain.yaml', ...set))).steps;
    assert.equal(metrics.margin, 0);
    assert.ok(metrics.chosen_logprob > steps[0].metrics.chosen_logprob + 1);
  }
});

test('what would train wrongly in silence is refused', async () => {
  await assert.rejects(
    dryRun(request('dpo.yaml', 'losses=[cross-entropy]')),
    /would teach the rejected completions too/,
  );
  await assert.rejects(train(request('dpo.yaml', 'dataset=word-problems')), /no row .* have no pair/);
  const chatty = familyFolder('qwen2');
  writeFileSync(join(chatty, 'chat_template.jinja'), '<{{ messages[0].content }}>');
  const texts = request('dpo.yaml', `model=${chatty}`, `dataset=${join(folder, 'texts.jsonl')}`);
  await assert.rejects(dryRun(texts), /Set model.chat to false/);
  assert.equal((await dryRun({ ...texts, set: [...texts.set, 'model.chat=false'] })).prompt.text, 'It is');
});
