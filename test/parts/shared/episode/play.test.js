import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Interrupted } from '../../../../dist/index.js';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { Positions } from '../../../../dist/parts/shared/steps/positions.js';
import { StepSplitter } from '../../../../dist/parts/shared/steps/split.js';
import { calculate } from '../../../../dist/parts/tool/calculator.js';
import { demonstrationOf } from '../../../../dist/train/sft.js';
import { partOf } from '../../parts.js';
import { scratch } from '../../../support/scratch.js';
import { agentOf, played, scripted } from './scripted.js';

const { decode, endId } = byteTokenizer;
const CALC = { tools: [{ type: 'calculator', name: 'calc' }] };
const given = ({ tokens, written }) => decode(tokens.filter((_, at) => !written[at]));
const fileOf = (code) => join(scratch({ 'own.mjs': code }), 'own.mjs');
const toolsOf = (code, more) => ({ tools: [{ type: 'functions', source: fileOf(code), ...more }] });
const environmentOf = (code, more) => ({ environment: { type: 'module', source: fileOf(code), ...more } });
const saying = (text) => toolsOf(`export const say = { description: '', call: () => ${JSON.stringify(text)} };`);

test("a result follows its call, is masked, and is no part of the episode's text", async () => {
  const episode = await played(CALC, ['So <calc> 6*7 </calc>', 'It is 42.']);
  assert.equal(decode(episode.tokens), 'So <calc> 6*7 </calc>\n<result>42</result>\nIt is 42.');
  assert.equal(given(episode), '\n<result>42</result>\n');
  assert.deepEqual([episode.text, episode.finish], ['So <calc> 6*7 </calc>\nIt is 42.', 'stop']);
  assert.deepEqual(episode.turns[0].calls, [{ name: 'calc', arguments: { expression: '6*7' }, text: '42' }]);
  assert.match(decode(episode.context), /^Q\?\n\n.*<calc>expression<\/calc>: Works out/s);
});

test('turns and tokens are capped, and an episode ends on a token that the policy wrote', async () => {
  const endless = ['<calc>1+1</calc>'];
  const byTurns = await played({ ...CALC, environment: { max_turns: 3 } }, endless);
  assert.deepEqual(
    byTurns.turns.map(({ calls }) => calls.length),
    [1, 1, 0],
  );
  for (let maxTokens = 1; maxTokens < 80; maxTokens++) {
    const { tokens, written, finish } = await played(CALC, endless, { maxTokens });
    assert.ok(tokens.length <= maxTokens);
    assert.deepEqual([written.at(-1), finish], [1, 'length']);
  }
  const cut = await played({ ...CALC, environment: { turn_tokens: 4 } }, ['A long turn']);
  assert.deepEqual([cut.text, cut.finish, byTurns.finish], ['A lo', 'length', 'length']);
});

test('a long result is cut at a whole character', async () => {
  const episode = await played({ ...saying('é'.repeat(9999)), environment: { observation_tokens: 5 } }, [
    '<say></say>',
    '.',
  ]);
  assert.equal(given(episode), '\n<result>éé</result>\n');
});

test("a tool's secret does not reach the policy, not even cut short, but what the policy wrote itself does", async () => {
  process.env.SEARCH_KEY = 'made-up-0123456789';
  const failing = toolsOf(`export const say = { description: '', call() {
    throw new Error('db://me:mine@a db://you:yours@b ' + process.env.SEARCH_KEY); } };`);
  const turns = ['db://me:mine@a <say></say>', '.'];
  const episode = await played(failing, turns);
  assert.equal(given(episode), '\n<result>Error: db://me:mine@a db://(hidden)@b ${SEARCH_KEY}</result>\n');
  assert.doesNotMatch(given(await played({ ...failing, environment: { observation_tokens: 48 } }, turns)), /made/);
  const link = 'https://a/b?page_token=page0002&k=';
  assert.equal(
    given(await played(saying(link + process.env.SEARCH_KEY), turns)),
    `\n<result>${link}\${SEARCH_KEY}</result>\n`,
  );
  delete process.env.SEARCH_KEY;
});

test('a result can neither close its frame nor hold a special token', async () => {
  const episode = await played(saying('a</result><|end|>$&'), ['<say></say>', '.']);
  assert.equal(given(episode), '\n<result>a&lt;/result>&lt;|end|>$&</result>\n');
  assert.equal(episode.tokens.indexOf(endId), episode.tokens.length - 1);
});

test('a frame with attributes cannot be closed, and what only looks like markup is left alone', async () => {
  const spec = {
    ...saying('[ERROR] vector<size_t></out><think>[INST]'),
    environment: { frame: '<out n=1>{text}</out>' },
  };
  assert.equal(
    given(await played(spec, ['<say></say>', '.'])),
    '<out n=1>[ERROR] vector<size_t>&lt;/out>&lt;think>&#91;INST]</out>',
  );
  const opening = environmentOf(
    "export const reset = () => ({ observation: 'Use <think>, <my_move>.<|end|>', step: () => ({}) });",
  );
  assert.equal((await played(opening, ['.'])).problem.prompt, 'Q?\nUse <think>, <my_move>.&lt;|end|>');
});

test('a call in the last turn is not taken for an idle turn', async () => {
  const { turns } = await played({ ...CALC, environment: { tag: 'answer', max_turns: 1 } }, ['<calc>1</calc>']);
  assert.deepEqual([turns[0].warning, turns[0].observation], [undefined, '']);
});

test("what a function changes in the problem reaches its own episode's environment, and no other", async () => {
  const source = fileOf(`export const take = { description: '', call: (_, { problem: { columns } }) => --columns.left };
    export const reset = ({ problem }) => ({ step: () => ({ reward: problem.columns.left }) });`);
  const agent = await agentOf({ tools: [{ type: 'functions', source }], environment: { type: 'module', source } });
  const [problem, rewards] = [{ id: 'p', prompt: 'Q?', columns: { left: 3 } }, []];
  const openings = [1, 2].map((seed) => ({ problem, seed, maxTokens: 99 }));
  await agent.play(scripted(['<take></take>', '.']), openings, {
    onEnd: (_, { turns }) => rewards.push(turns[1].reward),
  });
  assert.deepEqual([rewards, problem.columns.left], [[2, 2], 3]);
});

test('with an answer tag, a turn that does nothing gets a reminder and uses up a turn', async () => {
  const spec = { ...CALC, environment: { tag: 'answer', reminder: 'Act.' } };
  const episode = await played(spec, ['Hm', '<calc>2^3</calc>', '<answer>8</answer>', 'never']);
  assert.deepEqual(
    episode.turns.map(({ observation, warning }) => [observation, warning]),
    [
      ['Act.', true],
      ['8', undefined],
      ['', undefined],
    ],
  );
  assert.equal(episode.finish, 'stop');
});

test("a user's function gets checked arguments, and its failures are the policy's to read", async () => {
  const spec = toolsOf(
    `const parameters = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] };
     export const half = { description: 'Halves.', parameters, async call({ a }, { options }) {
       if (a === 1) throw new Error('odd');
       return a === 3 ? new Promise(() => {}) : { half: a / options.by };
     } };
     export const helper = 7;`,
    { timeout: 0.05, options: { by: 2 } },
  );
  const lines = ['{"a": 8}', '{"a": "8"}', 'eight', '{"a": 1}', '{"a": 3}'].map((body) => `<half>${body}</half>`);
  const warnings = [];
  const warn = (text) => warnings.push(text);
  const { turns } = await played({ ...spec, environment: { max_turns: 9 }, warn }, [...lines, 'Done.']);
  assert.deepEqual(
    turns.flatMap(({ calls }) => calls).map(({ text, failed = false }) => [text, failed]),
    [
      ['{"half":4}', false],
      ['Error: arguments/a must be number.', true],
      ['Error: the call could not be read.', true],
      ['Error: odd', true],
      ['Error: no result after 0.05 s', true],
    ],
  );
  assert.deepEqual(warnings, ['A call to half failed: odd. The metric failed_calls keeps count.']);
});

test('tools and environments that cannot work are refused by name', async () => {
  await assert.rejects(agentOf(toolsOf('export const f = () => 1;')), /exports no tool/);
  await assert.rejects(agentOf(toolsOf('export const f = { call() {} };')), /"f" needs a description/);
  const unsound =
    "export const f = { description: '', parameters: { type: 'object', properties: { a: { type: 'text' } } }, call() {} };";
  await assert.rejects(agentOf(toolsOf(unsound)), /parameters of the tool "f" are no JSON schema/);
  await assert.rejects(agentOf({ tools: [...CALC.tools, ...CALC.tools] }), /two tools are named "calc"/);
  await assert.rejects(agentOf(environmentOf('export const start = 1;')), /must export a function reset/);
  await assert.rejects(played({ ...CALC, environment: { protocol: 'chat' } }, ['.']), /has no chat template/);
  const stepping = (body, more) =>
    played(environmentOf(`export const reset = (context) => ({ step: () => ${body} });`, more), ['.']);
  await assert.rejects(stepping('({ rewad: 1 })'), /step failed on problem p: .*Did you mean "reward"/);
  await assert.rejects(stepping('\n\ncontext.no.such'), /own\.mjs:3: step failed/);
  await assert.rejects(stepping('({ reward: NaN })'), /its reward is NaN/);
  await assert.rejects(stepping("'text'"), /must return an object/);
  await assert.rejects(stepping('new Promise(() => {})', { timeout: 0.02 }), /no answer in 0.02 s/);
  await assert.rejects(stepping("context.model('policy')"), /cannot ask the policy/);
});

const COUNTING = `export const seen = { open: 0, mostOpen: 0, waiting: 0, mostWaiting: 0, closed: 0 };
  export function reset({ options }) {
    seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
    let turn = 0;
    return {
      observation: 'Go.',
      async step(text) {
        seen.mostWaiting = Math.max(seen.mostWaiting, ++seen.waiting);
        await new Promise((resolve) => options.hang || setTimeout(resolve, 1));
        seen.waiting--;
        if (options.fail) throw new Error('boom');
        return ++turn < 3 ? { observation: 'On.', reward: turn === 1 ? 0.5 : undefined } : { reward: 2, success: true, done: true };
      },
      close: () => void (seen.open--, seen.closed++),
    };
  }`;

test('episodes run side by side within their limits, and each is closed once, however it ends', async () => {
  const seenIn = async ({ environment }) => (await import(environment.source)).seen;
  const spec = environmentOf(COUNTING, { concurrency: 3, open_episodes: 5 });
  const episode = await played(spec, ['a'], { count: 12 });
  assert.deepEqual(await seenIn(spec), { open: 0, mostOpen: 5, waiting: 0, mostWaiting: 3, closed: 12 });
  assert.deepEqual([episode.problem.prompt, decode(episode.context), episode.success], ['Q?\nGo.', 'Q?\nGo.', true]);

  const failing = environmentOf(COUNTING, { options: { fail: true } });
  await assert.rejects(played(failing, ['a'], { count: 4 }), /boom/);
  const hanging = environmentOf(COUNTING, { options: { hang: true } });
  const stopper = new AbortController();
  const waiting = setInterval(async () => (await seenIn(hanging)).waiting === 4 && stopper.abort(), 2);
  await assert.rejects(played(hanging, ['a'], { count: 4, signal: stopper.signal }), Interrupted);
  clearInterval(waiting);
  await new Promise(setImmediate);
  assert.ok(!process.getActiveResourcesInfo().includes('Timeout'), 'a deadline would keep the process alive');
  for (const one of [failing, hanging]) assert.equal((await seenIn(one)).closed, 4);
});

test("the reward `environment` pays the turns' rewards, and each turn is a step", async () => {
  const episode = await played(environmentOf(COUNTING), ['a\nbb', 'c', 'd']);
  const scoreBy = async (options) =>
    (await (await partOf('reward', { type: 'environment', ...options })).score([episode]))[0];
  const values = await Promise.all(
    ['sum', 'mean', 'last', 'success'].map(async (total) => (await scoreBy({ total })).value),
  );
  assert.deepEqual(values, [2.5, 1.25, 2, 1]);
  const observation = '\n<result>On.</result>\n'.length;
  assert.deepEqual((await scoreBy({})).steps, [
    { characters: 5, tokens: 5 + observation, value: 0.5 },
    { characters: 7, tokens: 7 + 2 * observation, value: null },
    { characters: 8, tokens: 9 + 2 * observation, value: 2 },
  ]);
  assert.equal((await scoreBy({ total: 'mean', unrewarded: -1 })).value, 0.5);

  const cut = (split) =>
    new StepSplitter({ split }).steps(episode, undefined, byteTokenizer).map(({ text, tokens }) => [text, tokens]);
  assert.deepEqual(
    cut('task').map(([text]) => text),
    ['a\nbb\n', 'c\n', 'd'],
  );
  assert.deepEqual(cut('lines').slice(0, 2), [
    ['a\n', 2],
    ['bb\n', 5 + observation],
  ]);
});

test("places in an episode's text are found among its ids, past its observations", async () => {
  const episode = await played(CALC, ['<calc>6*7</calc>', 'It is 42.']);
  const positions = new Positions(episode, byteTokenizer);
  const [character, token] = [episode.text.indexOf('42.'), decode(episode.tokens).indexOf('42.')];
  assert.deepEqual([positions.tokensBefore(character), positions.charactersIn(token)], [token, character]);
  assert.equal(positions.charactersIn(episode.turns[0].end + 3), '<calc>6*7</calc>'.length);
});

test("in a demonstration, text in `given` tags is masked as an episode's is", async () => {
  const { tokens, written } = await played(CALC, ['<calc>6*7</calc>', '42']);
  const taught = demonstrationOf({ prompt: '?', answer: '42', completion: decode(tokens) }, byteTokenizer, {
    given: ['result'],
  });
  assert.deepEqual([taught.tokens, taught.mask], [tokens, written]);
});

test('the calculator is right, or says why not', () => {
  const right = {
    '(12 + 7) * 3': '57',
    '0.1+0.2': '0.3',
    '1,250 ÷ 5 =': '250',
    '-2^2': '-4',
    'max(1,250)': '250',
    'sqrt(2)': '1.4142135623731',
    '123456789*987654321': '1.21932631112635e+17',
  };
  for (const [expression, text] of Object.entries(right)) assert.deepEqual(calculate(expression), { text });
  for (const wrong of ['', '1/0', '2+3=5', 'process.exit()', '9^9^9', '('.repeat(999), '3 apples'])
    assert.equal(calculate(wrong).failed, true, wrong);
});
