// Each algorithm's preset against verl's and TRL's own functions, as test/peers/algorithms_peer.py recorded them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ImportanceCorrection } from '../../dist/train/rl/old-policy.js';
import { needs, peerPython, root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import {
  contextOf,
  lossOf,
  partsOf,
  probesOf,
  rolloutsOf,
  runObjective,
  standIn,
  withAdvantages,
} from './algorithm/harness.js';
import { examplesFrom } from './loop.js';

const recording = join(root, 'test/fixtures/algorithms/peers.json');
const recorded = JSON.parse(readFileSync(recording, 'utf8'));

/** Within float32 rounding of the largest value. */
function assertMatches(actual, expected, label) {
  const largest = Math.max(...[expected].flat().map(Math.abs));
  assert.ok(largest > 0, `${label} is all zeros`);
  assertClose(actual, expected, 5e-6 * largest, label);
}

async function setUp(peers, inputs, set) {
  const parts = await partsOf(set);
  const components = peers.reward_weights.map((weight, at) => ({
    weight,
    scores: inputs.scores.map((scores) => ({ value: scores[at] })),
    open: inputs.scores.map(() => true),
  }));
  const bare = rolloutsOf(inputs.sampled, peers.group, (index) =>
    inputs.mask[index].includes(0) ? { written: Uint8Array.from(inputs.mask[index]) } : {},
  );
  const rollouts = parts.mixer.mix(components, bare).map((mixture, index) => ({ ...bare[index], ...mixture }));
  const models = { reference: standIn('logProbs', inputs.reference), critic: standIn('values', inputs.values) };
  const probes = probesOf(inputs.greedy);
  const context = contextOf(models, { maxTokens: peers.max_tokens });
  const written = (rows) => rows.flatMap((row, index) => [...row].filter((_, token) => inputs.mask[index][token]));
  return { parts, rollouts, probes, models, context, written };
}

const CHECKS = {
  async advantages({ parts, rollouts, probes, context, written }, _inputs, expected, label) {
    const examples = await examplesFrom(parts, [...rollouts, ...probes], context);
    assertMatches(written(examples.map(({ advantages }) => advantages)), expected.advantages, label);
  },

  async losses({ parts, rollouts, context, written }, inputs, expected, label, oldPolicyOf) {
    const byRollout = inputs.sampled.map((row, index) => row.map(() => inputs.advantage[index]));
    const examples = withAdvantages(rollouts, expected.peer === 'verl' ? inputs.token_advantages : byRollout);
    const old = await oldPolicyOf?.(examples);
    const outputs = { logProbs: inputs.current, entropies: inputs.entropies };
    for (const size of [Infinity, 5]) {
      const { value, gradients } = await lossOf(parts.losses, examples, outputs, { ...context, old }, size);
      assertClose(value, expected.value, 2e-6 * Math.max(1, Math.abs(expected.value)), label);
      assertMatches(written(gradients.logProbs), expected.gradients, label);
      if (expected.entropy_gradients) assertMatches(written(gradients.entropies), expected.entropy_gradients, label);
    }
  },

  /** The same, where `sampled` is only the old policy's, and the sampler gave `inexact`. */
  corrections(setting, inputs, expected, label) {
    const rollouts = setting.rollouts.map((rollout, index) => ({ ...rollout, logProbs: inputs.inexact[index] }));
    const oldPolicyOf = (examples) =>
      ImportanceCorrection.scored(examples, setting.parts.updates.importance_cap, standIn('logProbs', inputs.sampled));
    return CHECKS.losses({ ...setting, rollouts }, inputs, expected, label, oldPolicyOf);
  },

  async critics({ parts, rollouts, models, context, written }, inputs, expected, label) {
    let found;
    models.critic.update = async (sequences, objective) => {
      found = runObjective(sequences, objective, { values: inputs.new_values }, 5);
      return { loss: found.value, applied: true };
    };
    const minibatches = [await examplesFrom(parts, rollouts, context)];
    await parts.estimator.learn({ minibatches, optimizer: { lr: 1 } }, context);
    assertMatches(context.logged.value_loss, expected.value, label);
    assertMatches(context.logged.value_clipped, expected.clipped, label);
    assertMatches(written(found.gradients.values), expected.gradients, label);
  },
};

async function checkKind(peers, kind) {
  for (const { inputs, [kind]: cases } of peers.batches) {
    assert.ok(cases.length > 0);
    for (const one of cases)
      await CHECKS[kind](await setUp(peers, inputs, one.set), inputs, one, `${one.peer} ${one.set}`);
  }
}

async function checkControllers(peers) {
  for (const { inputs, controllers } of peers.batches) {
    for (const { target, weight } of controllers) {
      const kl = `{type: kl, weight: 0.1, estimator: k2, target: ${target}, horizon: 100}`;
      const { parts, rollouts, context } = await setUp(peers, inputs, [`shapers=[${kl}]`, `losses=[${kl}]`]);
      const [[shaper], [loss]] = [parts.shapers, parts.losses];
      for (let step = 0; step < 3; step++) {
        const examples = await examplesFrom(parts, rollouts, context);
        await loss.prepare(examples, context);
        loss.learn({ minibatches: [examples, examples] }, context);
      }
      assertClose([shaper.weight, loss.weight], [weight, weight], 1e-7);
    }
  }
}

for (const kind of Object.keys(CHECKS))
  test(`${kind} match those recorded from verl and TRL`, () => checkKind(recorded, kind));

test("an adaptive KL coefficient, in the reward or the loss, follows verl's", () => checkControllers(recorded));

const hasVerl = existsSync(join(peerPython, '../../verl-only'));
test('a live run of verl and TRL agrees too', needs(hasVerl, 'verl (see test/peers/verl_core.py)'), async () => {
  const env = { ...process.env, OMP_NUM_THREADS: '1', TRL_EXPERIMENTAL_SILENCE: '1' };
  const printed = execFileSync(peerPython, [join(root, 'test/peers/algorithms_peer.py')], { env, encoding: 'utf8' });
  const live = JSON.parse(printed);
  for (const kind of Object.keys(CHECKS)) await checkKind(live, kind);
  await checkControllers(live);
  if (process.env.RLR_RECORD === '1') writeFileSync(recording, `${JSON.stringify(live)}\n`);
});
