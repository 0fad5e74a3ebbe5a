import { test } from 'node:test';
import { assertClose } from '../support/numbers.js';
import { context, rollouts } from './algorithm/batch.js';
import { partsOf, probesOf } from './algorithm/harness.js';
import { examplesFrom } from './loop.js';

test('a batch of equal rewards gets advantages of exactly 0, and so does a group whose probe has no reward', async () => {
  const equal = rollouts.map((rollout) => ({ ...rollout, reward: 0.35 }));
  const probes = probesOf([0.35, null]);
  for (const algorithm of ['reinforce++', 'reinforce++-baseline', 'opo', 'rloo', 'remax']) {
    const found = await examplesFrom(await partsOf([`algorithm=${algorithm}`]), [...equal, ...probes], context);
    const written = found.flatMap(({ advantages, mask }) => [...advantages].filter((_, at) => mask?.[at] !== 0));
    assertClose(written, Array(19).fill(0), 0, algorithm);
  }
});
