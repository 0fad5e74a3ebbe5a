// The methods that credit turns, on worked examples.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { sum } from '../../dist/util/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts/parts.js';
import { assertClose } from '../support/numbers.js';
import { byTurn, episodeOf, partIn } from '../parts/shared/episode/episodes.js';

/** Each turn's advantage after the method's modifier, where rollout i began with `before[i]`. */
async function credited(method, group, before, { set, ...context } = {}) {
  const modifier = await partIn(method, 'modifiers', set);
  const advantages = group.map(({ tokens }, at) => new Float32Array(tokens.length).fill(before[at]));
  const after = await modifier.modify(advantages, [group], contextOf({ task: { stepSeparator: '\n' }, ...context }));
  return group.map((rollout, at) => (rollout.turns ? byTurn(rollout, after[at]) : [...after[at]]));
}

const rewarded = (outcome, ...rewards) =>
  episodeOf(
    outcome,
    rewards.map((reward) => ({ reward })),
  );
const acting = (...actions) =>
  episodeOf(
    0,
    actions.map((action) => (action.length ? { action } : action)),
  );
const replyOf = (outcome, text, rest) =>
  rolloutOf(outcome, 0, { text, tokens: byteTokenizer.encode(text), finish: 'length', ...rest });

test('vpr standardises each turn among the episodes that have it, whoever wins', async () => {
  const group = [rewarded(0, 1, 0.1), rewarded(1, 0, 0.1), rewarded(1, 0, 0.1, 1), rewarded(0, 0)];
  const [high, low] = [Math.sqrt(3), -1 / Math.sqrt(3)];
  assertClose((await credited('vpr', group, [-1, 1, 1, -1])).flat(), [high, 0, low, 0, low, 0, 0, low], 1e-6);
});

test('salt averages the steps that are shared, and leaves the rest', async () => {
  assert.deepEqual(await credited('salt', [acting('a', 'b'), acting(' a', 'c')], [1, -1]), [
    [0, 1],
    [0, -1],
  ]);
  const apart = [acting('a', 'b'), acting({ action: 'a', observation: 'other' }, 'b')];
  assert.deepEqual(await credited('salt', apart, [1, -1]), [
    [1, 1],
    [-1, -1],
  ]);
});

test('salt merges steps at different positions once their histories agree', async () => {
  const group = [acting(...'xabcd'), acting(...'yzabcd')];
  assert.deepEqual(await credited('salt', group, [3, -1]), [
    [3, 3, 3, 3, 1],
    [-1, -1, -1, -1, -1, 1],
  ]);
  const shorter = await credited('salt', group, [3, -1], { set: ['modifiers.graph.constants.history=1'] });
  assert.deepEqual(shorter, [
    [3, 3, 1, 1, 1],
    [-1, -1, -1, 1, 1, 1],
  ]);
});

test("salt compares a turn's calls, not the thought before them, and cuts a single reply into lines", async () => {
  const calling = (text, args) => episodeOf(0, [{ text, calls: [{ name: 'f', arguments: args, text: 'o' }] }]);
  const group = [calling('hm', { a: 1, b: 2 }), calling('so', { b: 2, a: 1 }), calling('hm', { a: 2 })];
  assert.deepEqual(await credited('salt', group, [1, 0, -1]), [[0.5], [0.5], [-1]]);
  assert.deepEqual(await credited('salt', [replyOf(1, 'a\nb'), replyOf(0, 'a\nc')], [1, -1]), [
    [0, 0, 1],
    [0, 0, -1],
  ]);
});

test('aem scales turns by their entropy, unless the spread is small', async () => {
  const unsure = (...entropies) =>
    episodeOf(
      0,
      entropies.map((entropy) => ({ entropy, observation: 'a long one' })),
    );
  assertClose((await credited('aem', [unsure(0.2, 0.6), unsure(1)], [1, -1])).flat(), [1.519, 0.922, -0.559], 1e-3);
  assert.deepEqual(await credited('aem', [unsure(0.5, 0.55)], [2]), [[2, 2]]);
  const replies = [[0.1, 0.1, 0.4], [0.6], [1]].map((entropies) =>
    replyOf(0, 'a\nb'.slice(0, entropies.length), { entropies }),
  );
  assertClose((await credited('aem', replies, [1, 1, 1])).flat(), [1.519, 1.519, 1.519, 0.922, 0.559], 1e-3);
});

/** A policy whose two likeliest ids have these probabilities, by the letter that was written. */
function policyOf(pairs) {
  const topTwo = ({ tokens }) => tokens.flatMap((id) => (pairs[String.fromCharCode(id)] ?? [0.01, 0.01]).map(Math.log));
  return { policy: { score: async (all) => all.map((one) => ({ alternativeLogProbs: topTwo(one) })) } };
}

test("selaur pays a failure the mean of its tokens' three signals, once anything has succeeded", async () => {
  const models = policyOf({ a: [0.6, 0.3], b: [1, 0] });
  const set = ['modifiers.uncertainty.constants.turn_weight=0'];
  const gap = async (text, other) => {
    const [[failed], [rest]] = await credited('selaur', [replyOf(0, text), replyOf(other, 'b')], [9, 9], {
      models,
      set,
    });
    return failed - rest;
  };
  assertClose(await gap('a', 1), 0.4275 - 1, 1e-4);
  assertClose(await gap('ab', 1), 0.4275 / 2 - 1, 1e-4);
  assert.equal(await gap('a', 0), 0);
});

test('selaur smooths uncertainty forwards, and compares turns that saw the same observation', async () => {
  const turns = (...texts) => texts.map((text) => ({ text, observation: text === 'c' ? 'x' : 'y' }));
  const group = [episodeOf(0, turns('a', 'b')), episodeOf(1, turns('a', 'b')), episodeOf(1, turns('c', 'b'))];
  const set = ['modifiers.uncertainty.define.unsure=doubt', 'modifiers.uncertainty.constants.bonus=10'];
  const found = await credited('selaur', group, [0, 0, 0], { models: policyOf({ a: [0.8, 0.1], b: [0.6, 0.1] }), set });
  // u = [0.2, 0.4] gives v = [0.2974, 0.4], and a bonus of 3.4872.
  const episode = (3.4872 - 1) / 3;
  const [first, second] = [(8.5 * 0.29744 - 0.95) / 3, (8.5 * 0.4 - 1) / 2];
  const expected = [
    2 * episode + 2 * first,
    2 * episode + second,
    -episode - first,
    -episode - second,
    -episode - first,
    -episode,
  ];
  assertClose(found.flat(), expected, 1e-4);
});

test("userrl scores an episode by its discounted rewards, and shares its advantage by each turn's credit", async () => {
  const scoreOf = async (episode, set) => (await (await partIn('userrl', 'rewards', set)).score([episode]))[0];
  const late = rewarded(1, 0, null, 1);
  assertClose((await scoreOf(late)).value, 0.64, 1e-12);
  assertClose(
    (await scoreOf(late, ['rewards.trajectory.total=mean', 'rewards.trajectory.discount=1'])).value,
    1 / 3,
    1e-12,
  );

  async function shares(credit, episode) {
    const scored = { ...episode, scores: { trajectory: await scoreOf(episode) } };
    return (await credited('userrl', [scored], [1], { set: [`modifiers.shares.define.credit=${credit}`] }))[0];
  }
  assert.deepEqual(await shares('equal', late), [1, 1, 1]);
  assertClose(await shares('to_go', late), [0.7869, 0.9836, 1.2295], 1e-4);
  assertClose(
    await shares('mapped', rewarded(1, 0, 0.5, 1)),
    [0.5, 0.8655, 1].map((own) => own / (2.3655 / 3)),
    1e-4,
  );
  assert.deepEqual(await shares('to_go', rewarded(0, 0, 0)), [0, 0]);
  // The mean credit is over the tokens that have any: (3 * 1.8 + 1) / 4.
  const uneven = episodeOf(1, [{ text: 'abc', reward: 1 }, { text: 'a', reward: 1 }, { reward: 0 }]);
  assertClose(await shares('to_go', uneven), [1.8 / 1.6, 1 / 1.6, 0], 1e-6);
});

test('mira spreads each milestone over the turns that led to it, and pays no loop', async () => {
  const reaching = (sample, ...shares) =>
    episodeOf(
      0,
      shares.map((progress) => ({ info: { progress } })),
      { sample },
    );
  const group = [reaching(0, 0, 0.5, 0.5, 1), reaching(1, 0.5, 0, 0.5, 0), reaching(2, 0, 0)];
  const paid = await (await partIn('mira', 'shapers')).shape([group], contextOf());
  assertClose(
    group.flatMap((one, at) => byTurn(one, paid[at])),
    [0.075, 0.075, 0.075, 0.075, 0.15, 0, 0, 0, 0, 0],
    1e-12,
  );
  assertClose(paid.map(sum), [0.3, 0.15, 0], 1e-12);
});

test('a method says what the environment does not give it', async () => {
  const bare = [episodeOf(1, [{}, {}])];
  await assert.rejects(credited('vpr', bare, [1]), /modifiers.verdicts needs an environment that rewards each turn/);
  await assert.rejects(
    (await partIn('mira', 'shapers')).shape([bare], contextOf()),
    /needs an environment that gives info.progress/,
  );
});

test("a recipe's own names hide a turn's, and a turn's reward belongs to the step that ends it", async () => {
  const episode = episodeOf(
    1,
    [
      { text: 'a\nb', reward: 2 },
      { text: 'c', reward: 3 },
    ],
    { scores: { entropy: { value: 10 } } },
  );
  const spec = {
    type: 'step-rewards',
    split: 'lines',
    constants: { action: 100 },
    formula: 'turn_reward + entropy + action',
  };
  const [paid] = await (await partOf('shaper', spec)).shape([[episode]], contextOf());
  assert.deepEqual([...paid], [0, 0, 112, 0, 113]);
});

test('echo-terminal predicts real observations, over a divisor that counts warnings too', async () => {
  const turns = [{ observation: '!', warning: true }, { observation: 'res' }, { observation: 'never shown' }];
  const episode = episodeOf(0, turns, { frame: (text) => `<result>${text}</result>` });
  const start = episode.turns[1].end + '<result>'.length;
  const logProbs = episode.tokens.map((_, at) => [-1, -2, -3][at - start] ?? -7);
  const termOf = async (episodes, set) =>
    (await partIn('echo-terminal', 'losses', set)).prepare(
      episodes.map((one) => exampleOf(one)),
      contextOf(),
    );

  const term = await termOf([episode]);
  const { value, gradients } = evaluate(term, [{ logProbs }]);
  assertClose([value, term.metrics()['observations/cross_entropy']], [0.075, 1.5], 1e-6);
  assertClose(
    gradients[0].logProbs,
    logProbs.map((own) => (own === -7 ? 0 : -0.0125)),
    1e-8,
  );
  await assertDifferentiates(() => termOf([episode]), [{ logProbs }], 'logProbs', 1e-2);

  const withSilent = await termOf([episode, episodeOf(0, [{}])]);
  assertClose(evaluate(withSilent, [{ logProbs }, { logProbs: [-1, -1] }]).value, 0.075 / 2, 1e-6);
  assert.equal((await termOf([episode], ['losses.observations.weight=0'])).touches(0), false);
});

test("echo-terminal finds each tool's result between its frames, and takes a refused call's for a warning", async () => {
  const calls = [
    { arguments: {}, text: 'u' },
    { arguments: {}, refused: true, text: 'bad' },
  ];
  const frame = (text) =>
    text
      .split('\n')
      .map((own) => `<result>${own}</result>`)
      .join('');
  const episode = episodeOf(0, [{ calls, observation: 'u\nbad\ngo' }, {}], { frame });
  const term = await (
    await partOf('loss', { type: 'observations', weight: 6 })
  ).prepare([exampleOf(episode)], contextOf());
  const [{ logProbs }] = evaluate(term, [{ logProbs: episode.tokens.map(() => -1) }]).gradients;
  const marked = episode.tokens.map((id, at) => (Math.round(logProbs[at]) === -1 ? '#' : String.fromCharCode(id)));
  assert.equal(marked.join(''), 'ab<result>#</result><result>bad</result><result>##</result>ab');
});

test('echo-terminal finds a result that the template wrote as a JSON string', async () => {
  const episode = episodeOf(0, [{ observation: 'x\ny' }, {}], { frame: JSON.stringify });
  const term = await (
    await partOf('loss', { type: 'observations', weight: 4 })
  ).prepare([exampleOf(episode)], contextOf());
  const [{ logProbs }] = evaluate(term, [{ logProbs: episode.tokens.map(() => -1) }]).gradients;
  assert.equal(String.fromCharCode(...episode.tokens.filter((_, at) => logProbs[at] === -1)), 'x\\ny');
});
