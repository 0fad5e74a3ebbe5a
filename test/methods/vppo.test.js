import { test } from 'node:test';
import { advantagesBy, stepped } from '../parts/shared/steps/support.js';
import { creditsOf, firstStep, scoresOf, slipped } from '../support/methods/step-demos.js';
import { assertClose } from '../support/numbers.js';

test('vppo: the prefix before the first error is paid', async () => {
  const groups = [[stepped(1, [0.1]), stepped(0, [0.9, 0.7, 0.9, 0.1], { lengths: [6, 2, 1, 1] })]];
  const of = async (...set) =>
    (await advantagesBy('vppo', groups, { set: ['modifiers.prefix.define.cut="2"', ...set] })).flat();
  assertClose(await of(), [0.4, ...Array(4).fill(-0.1), ...Array(6).fill(-0.6)], 1e-6);
  assertClose(await of('modifiers.prefix.constants.floor=1'), [0.4, 0, 0, 0, 0, ...Array(6).fill(-0.6)], 1e-6);
  for (const set of ['alpha=0', 'threshold=0'])
    assertClose(await of(`modifiers.prefix.constants.${set}`), [0.5, ...Array(10).fill(-0.5)], 1e-6);
});

test('vppo pays half a point for what precedes a slip', async () => {
  for (const rollout of slipped(await firstStep('vppo')))
    assertClose(rollout.advantages[0] - creditsOf(rollout)[scoresOf(rollout).indexOf(0)], 0.5, 1e-6);
});
