import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labSolvedTask } from '../../../dist/lab/chains/variants.js';
import { partOf } from '../parts.js';

const reward = await partOf('reward', { type: 'lab-steps' });
const valueOf = async (text, prompt) => (await reward.score([{ text, problem: { prompt } }], {}))[0].value;

test('lab-steps pays the share of right lines', async () => {
  for (const [text, expected] of [
    ['45+3=48\n48-2=46\nA:46', 1],
    ['45+3=48\n48-2=46\nA:99', 1],
    ['45+3=49\n49-2=47\nA:47', 0.5],
    ['45+3=48\n47-2=45\nA:45', 0.5],
    ['45+3=48\n48-1=47\nA:47', 0.5],
    ['45+3=48', 0.5],
    ['45+3=48\n48-2=46\n46+1=47\n47+1=48\nA:46', 0.5],
    ['1+1=2\n2+2=4\nA:46', 0],
    ['so\nthen\nA:46', 0],
    ['A:46', 0],
    ['', 0],
  ])
    assert.equal(await valueOf(text, '45+3-2?'), expected, text);
  const { train } = labSolvedTask();
  for (let index = 0; index < 50; index++)
    assert.equal(await valueOf(train.at(index).completion, train.at(index).prompt), 1);
});

test("lab-steps refuses problems that are not the lab's", async () => {
  assert.equal(await valueOf('A:2', 'What is two?'), null);
  const setting = { problems: [{ prompt: 'What is two?' }], task: { name: 'mine' } };
  assert.throws(() => reward.preflight(setting), /only the lab's problems, and mine has none/);
});
