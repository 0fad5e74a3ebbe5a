import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chart } from '../../../src/cli/views/chart.js';

const series = (label, values) => ({ label, points: values.map((value, step) => [step, value]) });

test('series have marks of their own, and gaps between points are joined', () => {
  assert.deepEqual(chart([series('up', [0, 4]), series('down', [4, 0])], { title: 'T', width: 5, height: 5 }), [
    'T',
    '   4.0 ┤o   •',
    '       │ o •',
    '       │  #',
    '       │ • o',
    '   0.0 ┤•   o',
    '       └─────',
    '        0   1',
    '        • up   o down   # overlap',
  ]);
});

test('a constant is one row, and what is not finite is left out', () => {
  assert.deepEqual(chart([series('', [0.1, NaN, 0.1])], { width: 3 }), ['  0.10 ┤•••', '       └───', '        0 2']);
  assert.deepEqual(chart([series('', [NaN]), series('', [])]), []);
});

test('a long run is averaged to the width', () => {
  const values = Array.from({ length: 200_000 }, (_, step) => step);
  assert.equal(
    chart([series('', values)], { width: 40 })
      .join('')
      .match(/•/g).length,
    40,
  );
});
