import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { examplesFrom } from '../loop.js';
import { contextOf, partOf, rolloutOf } from '../parts.js';
import { assertClose } from '../../support/numbers.js';

test('rehearse brings back 30% of a round in the next, and 15% in the one after', async () => {
  const rehearse = await partOf('modifier', { type: 'rehearse' });
  const advantages = Float32Array.of(0);
  const rollouts = range(2000).map((group) => rolloutOf(1, 1, { group, sampledAt: 1, advantages }));
  const shares = [];
  for (const at of range(5)) {
    const given = at === 0 ? rollouts : [];
    const context = contextOf({ step: at + 1, round: { steps: 2 } });
    const examples = await examplesFrom({ modifiers: [rehearse] }, given, context);
    shares.push((examples.length - given.length) / rollouts.length);
  }
  [0, 0, 0.3, 0, 0.15].forEach((share, at) => assertClose(shares[at], share, share / 8));
});
