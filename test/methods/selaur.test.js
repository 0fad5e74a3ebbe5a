import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../dist/util/numbers.js';
import { episodeOf } from '../parts/shared/episode/episodes.js';
import { credit, firstStep } from '../support/methods/turn-demos.js';
import { credited, replyOf } from '../support/methods/turn-examples.js';
import { assertClose } from '../support/numbers.js';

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

test('selaur learns from a group that failed throughout, and keeps wins above losses', async () => {
  // Which groups fail depends on the processor's rounding. Of so many small ones, about a quarter do.
  const { after } = await firstStep('selaur', 'rollout.prompts=48', 'rollout.group=3');
  const failed = after.groups.filter((group) => group.every(({ correct }) => !correct));
  assert.ok(failed.some((group) => group.some((rollout) => Math.abs(credit(rollout)[0]) > 0.01)));
  for (const group of after.groups) {
    assertClose(sum(group.flatMap(credit)), 0, 1e-5);
    const openings = (won) => group.filter(({ correct }) => correct === won).map((rollout) => credit(rollout)[0]);
    assert.ok(Math.min(...openings(true)) > Math.max(...openings(false)));
  }
});
