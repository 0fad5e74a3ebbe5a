import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { assertClose } from '../../support/numbers.js';
import { evaluate } from '../parts.js';
import { lossOf, pairs, prepared } from './scorer-losses.js';

test('a column ranks a head by its sign, and each member has its own share', async () => {
  const columns = [{ safer: -1 }, { safer: 0 }];
  const spec = { ...pairs, heads: ['safe'], column: 'safer' };
  const scores = [
    [9, 0],
    [0, 1],
    [9, 9],
    [0, 0],
  ];
  assertClose(await lossOf(spec, scores, { heads: ['score', 'safe'], columns }), 0.3133, 1e-4);
  const { termAt, outputs } = await prepared(
    { ...pairs, share: 0.5 },
    range(200).map(() => [0, 0]),
    { members: 2 },
  );
  const { gradients } = evaluate(await termAt(outputs), outputs);
  const both = gradients.filter(({ values }) => values.at(-1) !== 0 && values.at(-2) !== 0).length / 200;
  assertClose(both, 0.25, 0.12);
});
