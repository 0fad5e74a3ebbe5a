import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { supervise } from '../../dist/util/reporter.js';
import { contextOf, partOf } from '../parts/parts.js';
import { FEW, named, recipeWith, textOf } from '../support/methods/trained-judges.js';
import { assertClose } from '../support/numbers.js';
import { demoOf, trainSmall } from './demo.js';

test('rewarddance asks its judge in the very words that trained it, and pays P(yes) over both orders', async () => {
  const { stages, rewards } = await recipeWith('rewarddance');
  const { train: problems } = await loadTask(named(stages, 'judge').dataset, supervise({}));
  const taught = [problems.at(0), problems.at(1)];
  assert.deepEqual(
    taught.map(({ completion }) => completion),
    ['yes', 'no'],
  );

  const asked = new Set();
  const yesLogit = (prompt) => (prompt.includes('<response_a>\nIt is') ? 2 : -2);
  const score = async (all) =>
    all.map(({ context, tokens }) => {
      asked.add(textOf(context));
      return { logProbs: [{ yes: yesLogit(textOf(context)) - 5, no: -5 }[textOf(tokens)] ?? -Infinity] };
    });
  const reward = await partOf('reward', named(rewards, 'quality'));
  const { prompt, chosen, rejected } = taught[0].columns;
  const paid = async (text) => {
    const completion = { text, group: 0, sample: 0, problem: { prompt, completion: rejected, columns: {} } };
    return (await reward.score([completion], contextOf({ models: { judge: { score, contextLength: 4096 } } })))[0]
      .value;
  };
  assertClose(await paid(chosen), 0.8808, 1e-4);
  assert.deepEqual(
    [...asked],
    taught.map((problem) => problem.prompt[0].content),
  );
  assertClose(await paid(rejected), 0.5, 1e-12);
});

test('rewarddance trains a judge on the lab, which puts guesses below the reference', async () => {
  const set = [
    FEW,
    'stages.judge.model=base',
    'stages.judge.train.steps=60',
    'stages.judge.train.batch=8',
    'stages.judge.dataset.limit=240',
  ];
  const [{ rollouts, groups, metrics }] = (
    await trainSmall(demoOf('rewarddance'), { with: ['rewarddance'], steps: 1, set })
  ).steps;
  const rewardsOf = (is) => rollouts.filter(is).map(({ reward }) => reward);
  const copies = rewardsOf(({ text, problem }) => text === problem.completion);
  assert.ok(copies.length > 0);
  for (const reward of copies) assertClose(reward, 0.5, 1e-9);
  const guesses = rewardsOf(({ text }) => !text.includes('='));
  assert.ok(guesses.length > 8 && guesses.every((reward) => reward < 0.5), `${guesses}`);
  assertClose(
    metrics['reward/quality_std'],
    mean(groups.map((group) => standardDeviation(group.map(({ reward }) => reward)))),
    1e-9,
  );
});
