// Episodes through training, evaluation and the commands that show them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { dryRun, report, samples, score } from '../../../../dist/index.js';
import { assertResumes, trainSmall } from '../../../methods/demo.js';
import { launch, needsChromium } from '../../../report/browser.js';
import { TINY, workspace } from '../../../support/cli.js';

test('a run of episodes resumes to the same weights', () => assertResumes('lab-calculator', { steps: 3 }));

test('a sampling strategy that does not branch plays episodes, and one that does is refused before training', async () => {
  const { steps } = await trainSmall('lab-calculator', { steps: 1, set: ['rollout.type=until-solved'] });
  assert.ok(steps[0].rollouts.every(({ turns }) => turns.length > 0));
  await assert.rejects(
    dryRun({ recipe: 'lab-calculator', with: ['treerl'] }),
    /"tree" works on completions of one turn/,
  );
  await assert.rejects(dryRun({ recipe: 'lab', set: ['rewards=[environment]'] }), /needs an environment/);
});

const HOSTILE = '</pre><img src=x onerror="window.ran=1">\u001b[31m';
const GAME = `import type { Reset } from 'rlr';

export const reset: Reset = ({ problem }) => {
  let tries = 0;
  return {
    step(text) {
      const success = text.endsWith(problem.answer!);
      if (success || ++tries === 2) return { reward: success ? 1 : 0, success, done: true };
      return { reward: -0.25, observation: ${JSON.stringify(HOSTILE)} };
    },
  };
};
`;

describe("a user's environment", () => {
  const rlr = workspace({
    ...TINY,
    'game.ts': GAME,
    'game.yaml': `extends: ./tiny.yaml
stages: [{name: base, model: {shape: {context: 128}}}]
environment: {type: module, source: game.ts, turn_tokens: 6, frame: "{text}"}
rewards: environment
rollout: {max_tokens: 80}
train: {steps: 2}
eval: {max_tokens: 80}
`,
  });
  const engine = { store: rlr.store, threads: 1 };
  let trained;
  before(async () => (trained = await rlr.json('train', 'game.yaml', '--name', 'game')));

  test('pays each turn, and decides accuracy', async () => {
    const found = await samples({ ...engine, limit: 100 });
    for (const { turns, reward, correct } of found.samples) {
      const rewards = turns.map((turn) => turn.reward);
      assert.ok(['1', '-0.25,1', '-0.25,0'].includes(rewards.join()), rewards.join());
      assert.deepEqual([reward, correct], [rewards[0] + (rewards[1] ?? 0), rewards.at(-1) === 1]);
    }
    const twice = await samples({ ...engine, where: "turns == 2 and observations contains 'img'" });
    assert.equal(twice.matched, found.samples.filter(({ turns }) => turns.length === 2).length);
    assert.ok(twice.matched > 0 && twice.matched < found.matched);
    const rescored = await score({ ...engine, subject: 'game' });
    assert.equal(rescored.changed, 0);
  });

  test('is shown by `rlr samples` as a conversation, with no escape code', async () => {
    const { stdout } = await rlr.run('samples', 'game', '--where', 'turns == 2', '--limit', '1');
    assert.match(stdout, /turn 1 +│.*\n +sees +│ <\/pre><img.*\n +reward +│ -0\.25, advantage .*\n +turn 2 +│/s);
    assert.ok(!stdout.includes('\u001b'));
    const evaluated = await samples({ ...engine, bench: 'held.jsonl', where: 'turns == 2', limit: 1 });
    assert.equal(evaluated.samples[0].turns[0].observation, HOSTILE);
  });

  test('is shown by the report as a conversation, in which its words stay text', needsChromium(), async () => {
    const html = join(rlr.folder, 'report.html');
    await report({ ...engine, subjects: ['game'], html });
    const browser = await launch();
    try {
      const page = await browser.newPage();
      await page.goto(pathToFileURL(html).href);
      await page.fill('[name=text]', 'onerror');
      const card = page.locator('article').first();
      assert.equal(await card.locator('.observation pre').textContent(), HOSTILE);
      assert.match(await card.locator('.turn').first().textContent(), /^Turn 1 · reward -0.25 · advantage/);
      assert.equal(await page.locator('img').count(), 0);
    } finally {
      await browser.close();
    }
  });

  test('is played again by `rlr eval`, which notices that its code has changed', async () => {
    const accuracy = async () => (await rlr.json('eval', 'game')).results[0].accuracy;
    assert.equal(await accuracy(), trained.evals.at(-1).accuracy);
    const file = join(rlr.folder, 'game.ts');
    writeFileSync(file, readFileSync(file, 'utf8').replace('text.endsWith(problem.answer!)', 'true'));
    assert.ok(trained.evals.at(-1).accuracy < 1);
    assert.equal(await accuracy(), 1);
  });
});

test('an environment grades data with no answers, its opening is shown, and what it leaves open ends with the command', async () => {
  const rlr = workspace({
    'rooms.jsonl': [1, 2, 3, 4].map((room) => JSON.stringify({ prompt: `Room ${room}` })).join('\n'),
    'rooms.mjs': `setInterval(() => {}, 1000);
      export const reset = ({ training }) => ({ observation: 'Dark.', step: () => ({ reward: 1, success: !training }) });`,
    'rooms.yaml': `model: {shape: {layers: 1, width: 32, heads: 2, mlp: 32, context: 32}}
dataset: {source: rooms.jsonl, test: 2, checker: environment}
environment: {type: module, source: rooms.mjs, turn_tokens: 2}
rewards: [environment, {type: formula, formula: mean_logprob}]
rollout: {prompts: 1, group: 2}
train: {steps: 1}
`,
  });
  const { evals } = await rlr.json('train', 'rooms.yaml', '--name', 'rooms');
  assert.equal(evals.at(-1).accuracy, 1);
  const found = await samples({ store: rlr.store, bench: 'test', where: "prompt contains 'Dark.'" });
  assert.deepEqual(
    found.samples.map(({ prompt }) => /^Room \d\nDark\.$/.test(prompt)),
    [true, true],
  );
});
