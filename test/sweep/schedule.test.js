import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shareMachine } from '../../dist/sweep/schedule.js';

test('the default number of jobs respects cores and memory', () => {
  const warnings = [];
  const machine = { threads: 8, reporter: { warn: (text) => warnings.push(text) } };
  const share = (expectedPeak, jobs) =>
    shareMachine({ runs: 20, expectedPeak, onProcessor: true }, { ...machine, jobs }, 10e9);
  assert.deepEqual([share(1e8), share(4e9), warnings], [{ jobs: 8, threads: 1 }, { jobs: 2, threads: 4 }, []]);
  assert.equal(share(4e9, 4).jobs, 4);
  assert.match(warnings[0], /16.00 GB/);
});

test('on a GPU, runs go one at a time, and more are measured against its memory', () => {
  const warnings = [];
  const machine = { threads: 8, reporter: { warn: (text) => warnings.push(text) } };
  const share = (jobs) => shareMachine({ runs: 20, expectedPeak: 3e12, gpuBytes: 10e12 }, { ...machine, jobs }).jobs;
  assert.deepEqual([share(), share(2), warnings], [1, 2, []]);
  assert.equal(share(3), 3);
  assert.match(warnings[0], /3 runs at once may need .* of GPU memory/);
});
