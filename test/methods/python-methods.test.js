// The same parts on Python, with scripted replies in the place of a model.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { python } from '../../dist/code/python.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { purify } from '../../dist/parts/shared/generation/repair-calls.js';
import { Referee } from '../../dist/parts/shared/generation/referee.js';
import { contextOf, partOf } from '../parts/parts.js';
import { needsSandbox } from '../code/support.js';

const code = (body) => `<code>\n\`\`\`python\ndef f(x):\n    return ${body}\n\`\`\`\n</code>`;
const columns = { tests: [0, 1, 2, 3, 4].map((x) => `assert f(${x}) == ${2 * x}`), code: 'def f(x): return 2 * x' };
const TESTS = '<test>\nassert f(0) == 0\nassert f(5) == 10\nassert f(-1) == -2\nassert f(1) == 77\n</test>';

test('revise runs only the valid written tests in training, and all in an evaluation', needsSandbox(), async () => {
  const environment = await partOf('environment', { type: 'revise', tests: 'written' });
  const play = async (training) => {
    const episode = environment.reset({ problem: { columns }, training });
    const reactions = [];
    for (const turn of [code('x * x'), TESTS, code('2 * x * (x != 3)'), TESTS])
      reactions.push(await episode.step(turn, []));
    return reactions;
  };
  const [trained, evaluated] = [await play(true), await play(false)];
  assert.deepEqual(
    trained.map(({ reward }) => reward),
    [0.4, 0.75, 0.8, 0.75],
  );
  assert.match(trained[1].observation, /^2 of 3 tests failed:\nassert f\(5\) == 10 {2}# got 25\n/);
  assert.deepEqual([trained[2].success, trained[3].done], [false, true]);
  assert.match(evaluated[3].observation, /^1 of 4 tests failed:\nassert f\(1\) == 77/);
});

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
  const rollouts = await part.rollOut([{ group: 0, problem: { columns: {} } }], rollout, context);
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

test("purify mends a chat's JSON calls, and leaves a failure that took too many retries", () => {
  function rewritten(codes, patience) {
    const [turns, tokens] = [[], []];
    for (const [at, program] of [...codes, null].entries()) {
      const calls = program ? [{ name: 'python', arguments: { code: program }, failed: at < codes.length - 1 }] : [];
      const text = program ? `é${at}<tool_call>${program}</tool_call>` : 'done';
      const start = tokens.length;
      turns.push({ start, end: tokens.push(...byteTokenizer.encode(text)), text, calls });
      if (program) tokens.push(...byteTokenizer.encode(calls[0].failed ? '[error]' : '[ok]'));
    }
    const { rollout } = purify({ context: [], tokens, turns }, { patience, threshold: 0.5 }, byteTokenizer);
    const own = byteTokenizer.decode(rollout.tokens.filter((_, at) => rollout.written[at]));
    assert.equal(own, rollout.text.replaceAll('\n', ''));
    return byteTokenizer.decode(rollout.tokens);
  }
  assert.equal(rewritten(['abcd', 'q', 'abce'], 2), 'é0<tool_call>abce</tool_call>[ok]done');
  assert.equal(rewritten(['abcd', 'wxyz'], 2), 'é1<tool_call>wxyz</tool_call>[ok]done');
  assert.equal(rewritten(['abcd', 'q', 'abce'], 1).match(/error/g).length, 2);
});
