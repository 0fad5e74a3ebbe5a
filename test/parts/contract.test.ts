import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checked } from '../../src/parts/contract.js';
import { UserError } from '../../src/util/errors.js';

const groups = () => [
  [0, 1].map((sample) => ({ id: `1/0/${sample}`, origin: 'try', tokens: [5, 6, 7], reward: sample })),
];
const rollout = { problem: {}, context: [], group: 0, sample: 0, tokens: [], logProbs: [], entropies: [], text: '' };
const EXTRAS = { loss: { scope: 'token' }, controller: { range: [0, 1] } };
const refusal = (seam, message) => (error) => {
  assert.ok(error instanceof UserError);
  assert.match(error.message, new RegExp(`^the ${seam} "mine" must return `));
  assert.match(error.message, message);
  return true;
};

for (const [seam, hook, own, args, message] of [
  ['advantage', 'estimate', () => [1, 0], [groups()], /each a list with an advantage for each token.*1 for 3 tokens/],
  ['advantage', 'estimate', (given) => given, [groups()], /each of the 2 rollouts.*returned a list of 1/],
  ['advantage', 'estimate', () => [[1, 1, 1], [1]], [groups()], /a list of 1 for 3 tokens at index 1/],
  [
    'shaper',
    'shape',
    () => [
      [0, 0, 0],
      [0, 0, undefined],
    ],
    [groups()],
    /a reward for each token.*nothing for a token/,
  ],
  ['modifier', 'modify', () => {}, [[], groups()], /from modify, but returned nothing/],
  ['modifier', 'weigh', () => [1, true], [[], groups()], /a number for each of the 2 rollouts.*true at index 1/],
  ['filter', 'keep', (given) => given.flat(), [groups()], /a list of groups/],
  ['filter', 'keep', () => [true], [groups()], /a list of groups.*true at index 0/],
  ['filter', 'keep', () => [[{ reward: 1 }]], [groups()], /a group that holds \{reward\}/],
  ['filter', 'keep', (given) => [...given, ...given], [groups()], /the rollout 1\/0\/0 again/],
  ['sampler', 'pick', () => [0, 9], [2, { length: 9 }], /from 0 to 8.*9 at index 1/],
  ['sampler', 'pick', () => [], [2, { length: 9 }], /a list of 0/],
  ['rollout', 'pose', () => 'text', [], /a problem, with its prompt/],
  ['rollout', 'allocate', () => [2, 2.5], [[{}, {}]], /each of the 2 prompts.*2\.5/],
  ['rollout', 'start', () => [{}], [[rollout]], /a list of slots.*"problem" is nothing/],
  ['rollout', 'rollOut', () => [{ ...rollout, superseded: true }], [[rollout]], /"superseded" in place of origin/],
  ['rollout', 'rollOut', () => [{ ...rollout, origin: 'mine' }], [[rollout]], /"origin" is 'mine'/],
  ['rollout', 'generate', () => [{ ...rollout, group: 9 }], [[rollout]], /group of a prompt.*"group" is 9/],
  ['rollout', 'continue', () => [rollout], [{ prompts: [rollout], rollouts: [rollout] }], /sample 0 again/],
  ['rollout', 'start', () => [{ ...rollout, seed: 1, prefix: 'A:' }], [[rollout]], /givenPrefix.*"prefix" is 'A:'/],
  ['mixer', 'mix', () => [1], [[], [{}]], /a \{reward\} for each of the 1 completions/],
  ['mixer', 'mix', async () => [{ reward: 1 }], [[], [{}]], /a promise/],
  ['loss', 'prepare', () => 0.5, [], /\{touches, objective\}.*0\.5/],
  ['optimizer', 'settings', () => ({ rate: 1 }), [], /"lr" is nothing/],
  ['controller', 'value', () => '1', [], /a number from value, but returned '1'/],
  ['environment', 'reset', () => ({}), [], /an episode, with a function "step"/],
]) {
  test(`${seam}.${hook} is refused with ${message}`, async () => {
    const part = checked(seam, 'mine', { ...EXTRAS[seam], [hook]: own });
    await assert.rejects(async () => part[hook](...args), refusal(seam, message));
  });
}

test('a part that lacks what its seam needs is refused as it is made', () => {
  for (const [seam, made, message] of [
    ['filter', undefined, /the function "keep" from create, but returned nothing/],
    ['advantage', { compute() {} }, /the function "estimate".*\{compute\}/],
    ['loss', { prepare() {} }, /"scope" is 'token'/],
    ['modifier', { modify() {}, recompose() {} }, /drops and replays in "keep".*"recompose"/],
    ['tool', {}, /"functions"/],
  ])
    assert.throws(() => checked(seam, 'mine', made), refusal(seam, message));
});

test("a loss's objective must give its value", async () => {
  const loss = checked('loss', 'mine', { scope: 'token', prepare: () => ({ touches: () => true, objective() {} }) });
  assert.throws((await loss.prepare([])).objective, refusal('loss', /a number from objective/));
});

test('a hook keeps its `this`, and a copy of a rollout stands for that rollout', async () => {
  class Scaling {
    state = { factor: 3 };
    keep(given) {
      return given.map((group) => group.map((one) => ({ ...one, reward: this.state.factor * one.reward })));
    }
  }
  const given = groups();
  const [[, second]] = await checked('filter', 'mine', new Scaling()).keep(given);
  assert.equal(second, given[0][1]);
  assert.equal(second.reward, 3);
});

test('a number that is not finite is traced to its part', async () => {
  const warnings = [];
  await checked('modifier', 'mine', { weigh: () => [1, NaN] }, (text) => warnings.push(text)).weigh([], groups());
  assert.match(warnings.join(), /modifier "mine" returned a number that is not finite/);
});

test('two rollouts never share one array of advantages', async () => {
  const shared = new Float32Array(3);
  const [first, second] = await checked('advantage', 'mine', { estimate: () => [shared, shared] }).estimate(groups());
  assert.notEqual(first, second);
});
