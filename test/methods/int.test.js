import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { loadRecipe } from '../../dist/index.js';
import { checkLabSteps } from '../../dist/lab/chains/working.js';
import { readProposal } from '../../dist/parts/shared/generation/proposals.js';
import { textsOf, trained, trainFew } from '../support/methods/iterated-demos.js';
import { serve } from '../support/server.js';
import { demoOf } from './demo.js';

/** The stage that int puts in front, as a last stage, whose rollouts can be read back. */
async function mendingKeys() {
  const { stages } = (await loadRecipe({ recipe: demoOf('int'), with: ['int'] })).recipe;
  const stage = stages.find(({ name }) => name === 'mended');
  return ['algorithm', 'rollout', 'rewards', 'filters'].map((key) => `${key}=${JSON.stringify(stage[key])}`);
}

test('int teaches the right start of a wrong attempt and one right step, and RL goes on from there', async () => {
  const [{ groups }] = (await trainFew(demoOf('int'), { steps: 1, set: await mendingKeys() })).steps;
  const taught = groups.flatMap((group) => trained(group).map((one) => ({ ...one, attempt: group[one.parent] })));
  assert.ok(taught.some(({ text }) => text.includes('\n')));
  for (const { text, tokens, problem, attempt, reward } of taught) {
    const wrongAt = checkLabSteps(attempt.text, problem).indexOf(false);
    const step = problem.completion.split('\n')[wrongAt];
    assert.equal(text, [...attempt.text.split('\n').slice(0, wrongAt), step].join('\n'));
    assert.deepEqual(tokens, [...Buffer.from(text)]);
    assert.ok(!attempt.correct && !step.includes(problem.answer) && reward >= 1 / 8);
  }

  const tune = ['stages.mended.train={steps: 3, lr: 1.0e-3}'];
  const [plain, changed] = [
    await trainFew(demoOf('int'), { steps: 1 }),
    await trainFew(demoOf('int'), { with: ['int'], steps: 1, set: tune }),
  ];
  const working = ({ steps }) => textsOf(steps[0]).filter((text) => text.includes('=')).length;
  assert.ok(working(changed) > working(plain), `${working(plain)}, then ${working(changed)}`);
});

test('int asks a critic twice, and drops what it cannot use', async (t) => {
  const asked = [];
  const url = await serve(t, async (request, response) => {
    const question = (await json(request)).messages[0].content;
    asked.push(question);
    const content = question.includes('<attempt>') ? 'Hm. {"location": 1, "content": "Go on."}' : 'My own solution.';
    response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: 'stop' }] }));
  });
  const set = [...(await mendingKeys()), 'rollout.prompts=8', `rollout.critic.server={url: "${url}"}`];
  const [{ rollouts }] = (await trainFew(demoOf('int'), { steps: 1, set })).steps;
  const wrong = rollouts.filter(({ sample, correct }) => sample < 2 && !correct);
  assert.deepEqual(
    rollouts.filter(({ sample }) => sample >= 2).map(({ text }) => text),
    wrong.flatMap(() => ['Go on.', 'Go on.']),
  );
  assert.ok(asked.some((question) => question.includes(`<reference>\n${wrong[0].problem.completion}\n`)));
  assert.match(asked.at(-1), /<solution>\nMy own solution\.\n[^]*<attempt>\nStep 1: /);

  const attempt = { problem: { answer: '42' }, steps: ['a', 'b', 'c', 'd'] };
  const read = (text) => readProposal({ text, cutOff: false }, attempt);
  const proposing = (location, content) => read(`So:\n${JSON.stringify({ location, content })}`);
  assert.deepEqual(proposing(3, 'Try {x} = 142 or 42.5.'), { location: 3, content: 'Try {x} = 142 or 42.5.' });
  assert.equal(
    read(String.raw`{"content": "Use \frac{1}{2} \times 4.\nThen add.", "location": "2"}`).content,
    'Use \\frac{1}{2} \\times 4.\nThen add.',
  );
  for (const unusable of [
    proposing(3, 'It is 42.'),
    proposing(5, 'x'),
    proposing(0, 'x'),
    proposing(1, ' '),
    read('{"loc'),
  ])
    assert.equal(unusable, undefined);
});
