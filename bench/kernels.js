// The advantage and loss kernels beside verl's functions. Each side gets its own layout of the same batch: verl its
// rewards by token and its mask, and rlr its rewards by rollout or token and its tokens' weights. Every completion is full,
// so verl pays for no padding. rlr's times include clearing the gradient and spreading advantages over tokens.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { availableCores } from '../dist/device/cpu/machine.js';
import { addon } from '../dist/device/native.js';
import { range } from '../dist/util/collections.js';
import { randomFloats } from '../test/device/twins.js';
import { inPython, median, root, show, showAtLeast, Skipped } from './support.js';

const BATCH = { rollouts: 1024, tokens: 2048, group: 8, repeats: 15 };

function workOn({ rollouts, tokens, group }) {
  const native = addon();
  const count = rollouts * tokens;
  const boundaries = (members, size) => [members, Int32Array.from(range(members + 1), (index) => index * size)];
  const [groups, sequences] = [boundaries(rollouts / group, group), boundaries(rollouts, tokens)];
  const [sampled, values, signed, drift] = [1, 1, 1, 0.3].map((scale, seed) => randomFloats(count, seed, scale));
  const current = sampled.map((logProb, at) => logProb + drift[at]);
  const weights = new Float32Array(count).fill(1 / count);
  const rewards = Float64Array.from(randomFloats(rollouts, 5), (draw) => Number(draw > 0));
  const tokenRewards = sampled.map((_, at) => (at % tokens === tokens - 1 ? rewards[Math.floor(at / tokens)] : 0));
  const [lengths, byRollout] = [new Float64Array(rollouts).fill(tokens), new Float64Array(rollouts)];
  const out = new Float32Array(count);

  const compare = (baseline, spread) => () => {
    native.groupAdvantages(...groups, rewards, lengths, baseline, spread, 1e-6, byRollout);
    byRollout.forEach((advantage, index) => out.fill(advantage, index * tokens, (index + 1) * tokens));
  };
  const discount = (critic, lambda, baselines) => () =>
    native.discountedAdvantages(...sequences, tokenRewards, critic, undefined, baselines, 1, lambda, out);
  const whitened = (estimate) => () => (estimate(), native.whiten(count, out, undefined, 1, 1e-8, 0));
  const loss =
    (name, shape, ...settings) =>
    () =>
      native[name](...shape, current, sampled, weights, out.fill(0), ...settings);
  const clip = [signed, 0.2, 0.2, 3, 20, undefined];
  return {
    grpo: compare(0, 1),
    'grpo, vectorised': compare(0, 1),
    rloo: compare(1, 0),
    'rloo, vectorised': compare(1, 0),
    opo: compare(2, 0),
    gdpo: whitened(compare(0, 1)),
    'reinforce++': whitened(discount(undefined, 1)),
    'reinforce++-baseline': whitened(compare(0, 0)),
    remax: discount(undefined, 1, Float32Array.from(rewards)),
    gae: whitened(discount(values, 0.95)),
    'clipped loss': loss('clippedLoss', [count], ...clip),
    'gspo loss': loss('sequenceClippedLoss', sequences, ...clip),
    'cispo loss': loss('clippedWeightLoss', [count], signed, 0.8, 1.2),
    'sapo loss': loss('softClippedLoss', [count], signed, 1, 1.05),
    'gmpo loss': loss('geometricLoss', sequences, signed, 0.2, 0.2),
    'value loss': loss('valueLoss', [count], values, 0.5),
    'k3 loss': loss('klLoss', [count], 3),
  };
}

function secondsOf(work) {
  const started = performance.now();
  work();
  return (performance.now() - started) / 1000;
}

/** RLR_BENCH_THREADS sets both sides' threads. */
export function kernels() {
  const threads = Number(process.env.RLR_BENCH_THREADS ?? availableCores());
  const python = process.env.RLR_PEER_PYTHON ?? join(root, '.venv/bin/python');
  if (!existsSync(join(python, '../../verl-only')))
    throw new Skipped('the peer needs verl: see test/peers/verl_core.py');
  const peer = inPython('verl_peer.py', { ...BATCH, threads });
  show(`${BATCH.rollouts} rollouts of ${BATCH.tokens} tokens`, `verl ${peer.version}, threads: ${threads}`);
  addon().setThreads(threads);
  for (const [name, work] of Object.entries(workOn(BATCH))) {
    const [own, theirs] = [median(range(BATCH.repeats).map(() => secondsOf(work))), peer.seconds[name]];
    const times = `${(1000 * own).toFixed(2)} ms against ${(1000 * theirs).toFixed(1)}`;
    showAtLeast(`${name}: ${times}`, theirs / own, 3, 'x', 1);
  }
}
