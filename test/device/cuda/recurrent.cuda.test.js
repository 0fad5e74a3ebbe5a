import { test } from 'node:test';
import { Random } from '../../../dist/util/random.js';
import { assertRandomCallsAreExact, recurrentModel } from '../../inference/recurrent-calls.js';
import { checkRecurrent } from '../recurrent-suite.js';
import { needsCuda, onCuda, PRECISIONS } from './support.js';

const ROTARY_TABLE_BYTES = 1e6;

for (const precision of PRECISIONS) {
  test(`${precision}: convolutions and gates equal their twins`, needsCuda, () =>
    onCuda(precision, (device) => device.prepare([], ['recurrent']).then(() => checkRecurrent(device))),
  );
}

test("the decoder's bursts keep recurrent states exact, through forks, stops and turns", needsCuda, () => {
  const exercise = async (device) => {
    const [model, scorer] = [await recurrentModel(device, { replies: 3 }, 4), await recurrentModel(device, {}, 4)];
    await assertRandomCallsAreExact(model, scorer, new Random('bursts'), 4);
    model.dispose();
    scorer.dispose();
  };
  return onCuda('mixed', exercise, ROTARY_TABLE_BYTES);
});
