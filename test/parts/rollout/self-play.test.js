import assert from 'node:assert/strict';
import { test } from 'node:test';
import { python } from '../../../dist/code/python.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { Referee } from '../../../dist/parts/shared/generation/referee.js';
import { rollOut } from '../../../dist/train/rl/roll-out.js';
import { needsSandbox } from '../../code/support.js';
import { code } from '../../support/methods/python.js';
import { contextOf, partOf } from '../parts.js';

test('self-play takes only programs that give the same result each time', needsSandbox(), async () => {
  const referee = new Referee(python, {});
  const propose = (program) => referee.puzzleIn('abduction', `${program}<input>2</input>`, []);
  const square = await propose(code('x * x'));
  const answers = ['2', '-2', '3', '2) == 4 #'].map((input) => `<answer>${input}</answer>`);
  const verdicts = await Promise.all([...answers, 'two'].map((reply) => referee.solves('abduction', square, reply)));
  assert.deepEqual(verdicts, [true, true, false, false, null]);
  for (const body of ['__import__("os").urandom(8)', 'x / 0', 'object()'])
    assert.equal(await propose(code(body)), null);
  assert.equal(await propose('<code>seen = []\ndef f(x):\n    seen.append(x)\n    return len(seen)</code>'), null);
});

test('self-play on Python proposes, rates and solves all three kinds of task', needsSandbox(), async () => {
  const inputs = [...'0123456789'].map((x) => `<input>${x}</input>`).join('');
  const replyTo = (prompt, turn) => {
    if (prompt.includes('Write a new')) return `${code('x + 1')}<input>4</input>`;
    if (prompt.includes('varied inputs')) return `${inputs}<hint>Nothing changes.</hint>`;
    if (prompt.includes('What does')) return `<answer>${turn % 2 === 0 ? 5 : 6}</answer>`;
    return prompt.includes('Find arguments') ? 'no idea' : code('x');
  };
  const generate = async (requests) =>
    requests.map(({ context }, at) => {
      const tokens = [...byteTokenizer.encode(replyTo(byteTokenizer.decode(context), at)), byteTokenizer.endId];
      return { tokens, logProbs: [], entropies: [], finish: 'stop' };
    });
  const rollout = { group: 4, max_tokens: 400, max_prompt_tokens: 900 };
  const context = contextOf({ rollout, models: { policy: { generate, contextLength: 2000 } } });
  const part = await partOf('rollout', { type: 'self-play' });
  const rollouts = await rollOut([{ group: 0, problem: { columns: {} } }], [part], 1, context);
  assert.deepEqual(
    rollouts.map(({ problem }) => Object.values(problem.columns).join(' ')),
    [
      'propose-deduction 1 0.5',
      'propose-abduction 1 0',
      'propose-induction 1 0',
      'solve-deduction 1 1',
      'solve-abduction 0 0',
      'solve-induction 1 1',
    ],
  );
  assert.match(rollouts[5].problem.prompt, /f\(4\) == 4\nHint: Nothing/);
  assert.deepEqual(part.state.deduction[0].outputs, ['5']);
});
