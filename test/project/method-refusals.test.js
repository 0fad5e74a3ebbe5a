import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { dryRun, score, UserError } from '../../dist/index.js';
import { contextOf } from '../parts/parts.js';
import { episodeOf, partIn } from '../parts/shared/episode/episodes.js';
import { FEW } from '../support/methods/mixing-demos.js';
import { folder, mine } from '../support/methods/trained-judges.js';
import { credited } from '../support/methods/turn-examples.js';
import { scratch } from '../support/scratch.js';

test('a method says what it lacks before any training', async () => {
  const judged = ['chatshopbuddy', 'awpo', 'trust-grpo', 'atom-searcher', 'constrained-rlhf', 'rlrr'];
  for (const [recipe, method, message, ...more] of [
    ...judged.map((name) => ['lab', name, /needs a reward named "quality".*type: python/]),
    ['lab', 'heron', /needs two rewards/],
    ['lab', 'customized-grpo', /needs two rewards/],
    ['lab', 'longtracerl', /column "entities".*rewards\.rubric\.column/],
    ['lab-weighted', 'heron', /mixer\.margins names "qualty".*Did you mean "quality"/, 'mixer.margins.qualty=1'],
    ['lab-weighted', 'customized-grpo', /needs advantage\.per_reward/, 'advantage.per_reward=false'],
    ['lab-judged', 'awpo', /widen\.reward names "gate"/, 'losses.policy.widen.reward=gate'],
  ]) {
    const refusal = (error) => error instanceof UserError && message.test(error.message);
    await assert.rejects(
      dryRun({
        recipe,
        with: [method],
        set: ['eval.bench=[]', 'stages.base.dataset.limit=64', FEW, ...more],
        threads: 1,
      }),
      refusal,
      method,
    );
  }
});

const refusal = (message) => (error) => error instanceof UserError && message.test(error.message);

const replies = scratch({
  'replies.jsonl': '{"prompt": "1+1?", "completion": "2", "answer": "2"}\n',
  'open.jsonl': '{"prompt": "Write."}\n{"prompt": "Sing."}\n',
});

test('rlr score says that it has no model for the rewards that read one', async () => {
  const subject = join(replies, 'replies.jsonl');
  for (const method of ['likelihood-rewards', 'dro-r3', 'pear', 'confclip', 'scs'])
    await assert.rejects(
      score({ subject, recipe: 'lab', with: [method] }),
      refusal(/rlr score loads no models/),
      method,
    );
  await assert.rejects(score({ subject, recipe: 'lab', with: ['laconic'] }), refusal(/needs a budget in its "tokens"/));
});

test('a method says what it lacks before any training', async () => {
  const open = `dataset=${join(replies, 'open.jsonl')}`;
  for (const [method, set, message] of [
    ['likelihood-rewards', [open], /needs gold answers.*dataset\.fields\.answer/],
    ['likelihood-rewards', ['losses.answer.reward=likelihood'], /needs a reward named "likelihood"/],
    ['dro-r3', ['rewards.answer-likelihood.model=referense'], /no model is named.*"reference"/],
    ['scs', [open], /needs a checker/],
    ['clipo', ['rollout.group=2'], /rollout\.group of at least 3/],
    ['adaptive-effort-control', ['rollout.effort.template={prompt}'], /lacks \{percent\}/],
  ]) {
    const request = {
      recipe: 'lab',
      with: [method],
      set: ['stages.base.dataset.limit=16', ...set, 'dataset.limit=16'],
    };
    await assert.rejects(dryRun({ ...request, threads: 1 }), refusal(message), `${method} ${set}`);
  }
});

test('a method says what the environment does not give it', async () => {
  const bare = [episodeOf(1, [{}, {}])];
  await assert.rejects(credited('vpr', bare, [1]), /modifiers.verdicts needs an environment that rewards each turn/);
  await assert.rejects(
    (await partIn('mira', 'shapers')).shape([bare], contextOf()),
    /needs an environment that gives info.progress/,
  );
});

test('they say what they lack before any training', async () => {
  const sums = `dataset={source: ${join(folder, 'sums.jsonl')}}`;
  for (const [method, set, message] of [
    ['rm-r1', [sums, 'dataset.judging={}'], /can use no row.*no pair of different completions/],
    ['rm-r1', ['dataset.judging.template="{question} {response_a}"'], /template needs \{response_b\}/],
    ['rm-r1', ['dataset.judging.criteria="By {rubrik}."'], /holds \{rubrik\}, which row \d lacks/],
    ['rm-r1', ['dataset.judging.labels=[A, a]'], /two different words/],
    ['rewarddance', [sums], /can use no row/],
    ['cloud', ['stages.critic.dataset.judging.critiques=[good, bad]'], /no critique in the column "good"/],
    ['cloud', ['rewards.quality.per=token'], /per: token does not go with a scorer that writes critiques/],
  ])
    await assert.rejects(dryRun({ recipe: mine, with: [method], set, threads: 1 }), {
      constructor: UserError,
      message,
    });
});
