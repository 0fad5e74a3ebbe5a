// The cards' worked examples for the methods that control length or read the model, on made-up rollouts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labTask } from '../../dist/data/lab.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { AnswerProber, continuationOf } from '../../dist/parts/shared/rewards/answer-probe.js';
import { MEASURES } from '../../dist/parts/shared/rewards/likelihood-measures.js';
import { createPart } from '../../dist/parts/registry.js';
import { infoNce } from '../../dist/parts/shared/learners/info-nce.js';
import { LinearHead } from '../../dist/parts/shared/learners/linear-head.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { sum } from '../../dist/util/numbers.js';
import { assertClose } from '../support/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from './parts.js';

const task = labTask();
const { encode, decode, endId } = byteTokenizer;
const [RIGHT, WRONG] = ['A:42', 'A:17'];
const problem = { prompt: 'Q?', answer: '42', columns: {} };
const training = (rest) => contextOf({ task, rollout: { temperature: 1, max_tokens: 64 }, ...rest });

function said(text, rest = {}) {
  const tokens = [...encode(text), endId];
  return rolloutOf(null, tokens.length, { text, tokens, problem, context: encode('Q?'), finish: 'stop', ...rest });
}
const sized = (text, length, rest) => said(text, { tokens: Array(length).fill(65), ...rest });

/** The lab's recipe under a method, with its rewards applied to `rollouts`. */
async function under(method, rollouts, { set = [], models } = {}) {
  const { recipe } = await loadRecipe({ recipe: 'lab', with: [method], set });
  const rewards = await RewardSet.open(recipe.rewards, recipe.mixer, { seed: 1, warn() {} });
  const context = training({ models });
  const scored = (await rewards.score(rollouts, context)).map((mixture, at) => ({ ...rollouts[at], ...mixture }));
  const part = (seam, spec) => createPart(seam, spec, { seed: 1, warn() {} });
  async function multiplierAfter(metrics) {
    const controller = await part('controller', recipe.controllers[0]);
    controller.observe((name) => metrics[name]);
    return controller.value(2, 60);
  }
  const advantages = async () =>
    (await part('advantage', recipe.advantage)).estimate([scored], context).map(([a]) => a);
  return { scored, rewards: scored.map(({ reward }) => reward), logged: context.logged, multiplierAfter, advantages };
}

/** A model that gives these log-probabilities to the sequences that it is asked about, in order. */
const answering = (logProbs) => ({ score: async (all) => all.map((_, at) => ({ logProbs: logProbs[at] })) });

test("laconic: the card's rewards and dual step, at the authors' settings", async () => {
  const theirs = ['rate=-0.002', 'max=0.1', 'lookahead=0', 'initial=0.05'].map((one) => `rewards.budget.weight.${one}`);
  const batch = [sized(RIGHT, 50), sized(RIGHT, 150), sized(WRONG, 200)];
  const set = [...theirs, 'rewards.budget.tokens=100'];
  const { rewards, scored, multiplierAfter } = await under('laconic', batch, { set });
  assertClose(rewards, [1, 0.975, -0.05], 1e-12);
  const slack = sum(scored.map(({ scores }) => scores.budget.value)) / 3;
  assertClose(await multiplierAfter({ 'reward/budget': slack }), 0.050667, 1e-6);
  assert.ok((await multiplierAfter({ 'reward/budget': 0.2 })) < 0.05);
});

test('lookahead adds a proportional term to a multiplier, which leaves with the gap', async () => {
  const spec = { type: 'lagrange', metric: 'length', target: 10, rate: 0.1, lookahead: 5, max: 2 };
  const controller = await partOf('controller', spec);
  const values = [12, 10, 20, 0].map((length) => (controller.observe(() => length), controller.value()));
  assertClose(values, [1.2, 0.2, 2, 0], 1e-12);
});

test("adaptive-length-penalty: the card's rewards and dual steps", async () => {
  const batch = [sized(RIGHT, 300), sized(WRONG, 100)];
  const target = 'rewards.token-cost.weight.target=0.62';
  const usual = await under('adaptive-length-penalty', batch, { set: [target] });
  assertClose(usual.rewards, [0.7, -0.1], 1e-12);
  assertClose(await usual.multiplierAfter({ outcome: 0.72 }), 0.0011, 1e-12);
  const low = await under('adaptive-length-penalty', batch, {
    set: [target, 'rewards.token-cost.weight.initial=1e-4'],
  });
  assert.equal(await low.multiplierAfter({ outcome: 0.12 }), 0);
});

test("adaptive-effort-control: the card's hard and soft gates, at any scale", async () => {
  const asked = { problem: { ...problem, columns: { effort: 0.8 } } };
  const rewardsOf = async (batch, set) => (await under('adaptive-effort-control', batch, { set })).rewards;
  for (const scale of [1, 3]) {
    const batch = [sized(RIGHT, 100 * scale, asked), sized(RIGHT, 300 * scale, asked), sized(WRONG, 50 * scale, asked)];
    assert.deepEqual(await rewardsOf(batch), [1, 0, 0]);
    assertClose(await rewardsOf(batch, ['rewards.outcome.constants.softness=0.1']), [0.9526, 0.0009, 0], 1e-4);
  }
  assert.deepEqual(await rewardsOf([sized(WRONG, 5, asked), sized(WRONG, 9, asked)]), [0, 0]);
});

test("pear: the card's rewards, with the tag in neither phase", async () => {
  const thought = (answer, after = [0.1, 0.3]) =>
    said(`ab</think>${answer}`, {
      tokens: encode('ab</think>42'),
      entropies: [0.8, 0.4, ...Array(8).fill(9), ...after],
    });
  const batch = [thought(RIGHT), thought(WRONG), thought(RIGHT, [0.6, 0.7])];
  assertClose((await under('pear', batch)).rewards, [0.6, 0, 1], 1e-12);
  assertClose((await under('pear', batch, { set: ['rewards.phase-entropy.alpha=0'] })).rewards, [0.4, 0, 0.4], 1e-12);
  const { scored } = await under('pear', [said('<think>A:', { entropies: Array(10).fill(0.5) })]);
  assert.equal(scored[0].scores['phase-entropy'].value, 0.5);
});

test("confclip: the card's rewards", async () => {
  const sure = (text, ...chances) => said(text, { logProbs: chances.map(Math.log) });
  const batch = [sure(RIGHT, 0.9, 0.4), sure(WRONG, 0.9, 0.4), sure(RIGHT, 0.85), sure(WRONG, 0.95)];
  const { rewards, logged } = await under('confclip', batch);
  assertClose(rewards, [0.8, -0.8, 0.85, -0.95], 1e-12);
  assert.equal(logged['confidence/floored'], 0.5);
  assertClose((await under('confclip', batch, { set: ['rewards.confidence.floor=0'] })).rewards[0], 0.6, 1e-12);
});

test("scs: the card's bonuses, from endings of the sampled ids", async () => {
  const endings = ['2', '2', '2', '2', '2', '3', '2', '4', '2', '2', 'x', 'y'];
  let requests;
  const generate = async (given) => (
    (requests = given),
    endings.map((text) => ({ tokens: [...encode(text), endId], logProbs: [0, 0], entropies: [0, 0], finish: 'stop' }))
  );
  const batch = [0, 1, 2].map((sample) => said(`\n${RIGHT}`, { sample }));
  const { rewards } = await under('scs', batch, { models: { policy: { generate } } });
  assertClose(rewards, [1 + 1.2, 1 + 0.6, 1 + 0.9], 1e-12);
  assert.ok(requests.every(({ context, maxTokens }) => decode(context) === 'Q?\nA:4' && maxTokens === 60));
  assert.equal(new Set(requests.map(({ seed }) => seed)).size, 12);
});

const measure = (name) => `rewards.answer-likelihood.measure=${name}`;

async function likelihood(chances, ...set) {
  const policy = answering(chances.map((own) => own.map(Math.log)));
  const batch = chances.slice(set.join().includes('debias') ? chances.length / 2 : 0).map(() => said(WRONG));
  return under('likelihood-rewards', batch, { set, models: { policy } });
}

test("likelihood-rewards: the card's four measures, its advantages, and RLPR's baseline", async () => {
  const expected = { 'log-probability': -0.9163, 'mean-log-probability': -0.4581, probability: 0.4 };
  for (const [name, value] of Object.entries({ ...expected, 'mean-probability': 0.65 }))
    assertClose((await likelihood([[0.5, 0.8]], measure(name))).rewards, [value], 1e-4, name);
  const group = [[0.4], [0.1], [0.1]];
  assertClose(await (await likelihood(group)).advantages(), [1.3863, -0.6931, -0.6931], 1e-4);
  const jepo = await likelihood(group, measure('group-gain'), 'advantage=returns');
  assertClose(await jepo.advantages(), [0.6931, -0.2231, -0.2231], 1e-4);
  const debias = 'rewards.answer-likelihood.debias=true';
  assertClose(
    (await likelihood([[0.9], [0.1], [0.3], [0.3]], measure('mean-probability'), debias)).rewards,
    [0.6, 0],
    1e-9,
  );
});

test("the loss `answer` is the gradient of each variant's objective, by finite differences", async () => {
  const chances = [
    [0.5, 0.8],
    [0.2, 0.3],
    [0.9, 0.6],
  ];
  const meanOf = (each) => (all) => sum(all.map(each)) / all.length;
  const objectives = {
    'log-probability': meanOf(sum),
    'mean-log-probability': meanOf((own) => sum(own) / 2),
    probability: meanOf((own) => Math.exp(sum(own))),
    'mean-probability': meanOf((own) => sum(own.map(Math.exp)) / 2),
    'group-gain': (all) => Math.log(meanOf((own) => Math.exp(sum(own)))(all)),
  };
  const loss = await partOf('loss', { type: 'answer', weight: 2 });
  for (const [name, objective] of Object.entries(objectives)) {
    const { scored } = await likelihood(chances, measure(name));
    const term = loss.prepare(scored.map((rollout) => exampleOf(rollout)));
    assert.deepEqual([decode(term.examples[0].context), decode(term.examples[0].tokens)], ['Q?A:', '42']);
    const outputs = chances.map((own) => ({ logProbs: Float64Array.from(own, Math.log) }));
    await assertDifferentiates(() => term, outputs, 'logProbs');
    evaluate(term, outputs).gradients.forEach(({ logProbs: slopes }, row) =>
      slopes.forEach((slope, at) => {
        const moved = (by) =>
          objective(chances.map((own, i) => own.map((p, j) => Math.log(p) + by * (i === row && j === at))));
        assertClose(slope, (-2 * (moved(1e-5) - moved(-1e-5))) / 2e-5, 1e-6, name);
      }),
    );
  }
});

test("dro-r3: the card's weights and rewards, and a tenth for an answer of the right length", async () => {
  const logProbs = [
    [-0.1, -0.5],
    [-0.1, -2.5],
  ];
  assertClose(MEASURES['spread-weighted'](logProbs, 1)[0].slopes, [0.2689, 0.7311], 1e-4);
  const { rewards } = await under('dro-r3', [said(WRONG), said('A:123.')], {
    models: { reference: answering(logProbs) },
  });
  assertClose(rewards, [-0.3924 + 0.1, -1.8545 + 0.05], 1e-4);
});

test("RLPR's filter drops groups whose spread is under half its moving average", async () => {
  const filter = await partOf('filter', { type: 'varied', by: 'reward', spread: { decay: 0.5, warmup: 1 } });
  const kept = (step, ...gaps) =>
    filter.keep(
      gaps.map((gap) => [rolloutOf(0, 1), rolloutOf(gap, 1)]),
      { step },
    ).length;
  // The average gap is 5, then (5 + 3) / 2.
  assert.deepEqual([kept(1, 1, 9), kept(2, 1.9, 2.1, 5)], [2, 2]);
});

test('a probe keeps the sampled ids, whatever the text would be encoded as', () => {
  const pieces = ['<end>', 'Q', 'So', 'S', 'o', ' \\boxed', '{', '{-', '7', '}', '\n', 'The answer is \\boxed{', ' 7'];
  pieces.push('The answer is', '<think>', '</think>\n\n');
  const idsOf = (...own) => own.map((piece) => pieces.indexOf(piece));
  const longestFirst = pieces.toSorted((a, b) => b.length - a.length);
  function greedy(text) {
    const piece = longestFirst.find((one) => text.startsWith(one));
    return text === '' ? [] : [...idsOf(piece), ...greedy(text.slice(piece.length))];
  }
  const spell = (ids) => ids.map((id) => (id ? pieces[id] : '')).join('');
  const tokenizer = { endId: 0, stopIds: [0], specialTexts: [], encodeFollowing: greedy, decode: spell };
  function probed(answerCue, own, { contextLength = 99, kept, stop } = {}) {
    const prober = new AnswerProber({ tokenizer, contextLength }, { answerCue, stepSeparator: '\n' }, { stop });
    const rollout = { context: [1], tokens: idsOf(...own, '<end>'), finish: 'stop', problem: { answer: '7' } };
    const probe = kept === undefined ? prober.instead(rollout) : prober.after(rollout, kept);
    const spelled = (ids) => ids.map((id) => pieces[id]).join('|');
    return probe && Object.values(continuationOf(rollout, probe)).map(spelled).join(' -> ');
  }
  const [box, plain] = ['The answer is \\boxed{', 'The answer is'];
  assert.equal(probed(box, ['S', 'o', ' \\boxed', '{', '7', '}']), 'Q|S|o| \\boxed|{ -> 7|}');
  assert.equal(probed(box, ['S', 'o', ' \\boxed', '{-', '7', '}']), 'Q|S|o| \\boxed|{ -> 7|}');
  assert.equal(probed(box, ['S', 'o']), `Q|S|o|\n|${box} -> 7|}`);
  assert.equal(probed(plain, ['S', 'o', '\n', 'So'], { kept: 3, stop: true }), `Q|S|o|\n|${plain} ->  7|<end>`);
  assert.equal(probed(plain, ['<think>', 'So'], { kept: 2 }), `Q|<think>|So|\n|</think>\n\n|${plain} ->  7`);
  assert.equal(probed(plain, ['S', 'o', 'So', 'So', plain], { contextLength: 5 }), `Q|S|\n|${plain} ->  7`);
  assert.equal(probed(plain, ['So'], { contextLength: 2 }), undefined);
});

test('clipo: only right rollouts of mixed groups are charged, up to the cap, and the head learns', async () => {
  const shaper = await partOf('shaper', { type: 'contrastive', warmup: 0, size: 8, lr: 0.05 });
  const at = (outcome, ...state) => rolloutOf(outcome, 2, { state });
  const score = async (all) =>
    all.map(({ state }) => ({ logProbs: [0, 0], hidden: Float32Array.of(...state, ...state) }));
  const groups = [
    [at(1, 1, 0, 0), at(1, 1, 0, 0), at(0, 1, 0, 0)],
    [at(1, 1, 3, 0), at(1, 1, -3, 0), at(0, 1, 3, 0.5)],
    [at(1, 1, 0, 0), at(1, 0, 1, 0), at(1, 0, 0, 1)],
    [at(1, 1, 0, 0), at(0, 0, 1, 0), at(0, 0, 0, 1)],
  ];
  const context = contextOf({ models: { policy: { score } } });
  const charges = await shaper.shape(groups, context);
  assert.ok(charges.every(([first]) => first === 0));
  const last = charges.map(([, charge]) => charge);
  assertClose(
    [...last.slice(0, 4), ...last.slice(5)],
    [-0.2 * Math.LN2, -0.2 * Math.LN2, 0, -0.5, ...Array(7).fill(0)],
    1e-6,
  );
  const before = context.logged['contrastive/loss'];
  for (let step = 0; step < 40; step++) await shaper.shape(groups, context);
  assert.ok(before > 2 && context.logged['contrastive/loss'] < 0.5, `${before}, ${context.logged['contrastive/loss']}`);
});

test('the contrastive loss: a worked example, and its gradient by finite differences', () => {
  const embeddings = [
    [2, 0, 0],
    [3, 4, 0],
    [0, 1, 0],
    [1, -2, 2],
  ].map((own) => Float64Array.from(own));
  const anchors = [
    { index: 0, positives: [1, 3] },
    { index: 1, positives: [0] },
  ];
  const whole = Math.log(Math.exp(1.2) + 1 + Math.exp(2 / 3));
  const near = { mean: (1.2 + 2 / 3) / 2, 'log-sum-exp': Math.log(Math.exp(1.2) + Math.exp(2 / 3)) };
  for (const pool of Object.keys(near)) {
    const { losses, gradients } = infoNce(embeddings, anchors, 0.5, pool);
    assertClose(losses[0], whole - near[pool], 1e-12);
    embeddings.forEach((own, row) =>
      own.forEach((centre, at) => {
        const moved = (by) => sum(infoNce(embeddings.with(row, own.with(at, centre + by)), anchors, 0.5, pool).losses);
        assertClose(gradients[row][at], (moved(1e-6) - moved(-1e-6)) / 2e-6, 1e-7);
      }),
    );
  }
});

test("the head's steps are AdamW's, across a save", () => {
  const [input, key] = [Float64Array.of(1), ['head']];
  let [head, weight] = [new LinearHead(1, 1, null, key), new LinearHead(1, 1, null, key).apply(input)[0]];
  // Gradients 2 and -1: the moments are 0.08 / 0.19 and 0.004996 / 0.001999 at the second step.
  for (const [gradient, move] of [
    [2, 1],
    [-1, 0.26634],
  ]) {
    head.accumulate(input, Float64Array.of(2 * gradient));
    head = new LinearHead(1, 1, head.step(2, 0.1, 0.5), key);
    weight = 0.95 * weight - 0.1 * move;
    assertClose(head.apply(input)[0], weight, 1e-6);
  }
});
