import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { mockJudge } from '../parts/shared/judge/support.js';
import { firstStep } from '../support/methods/judged.js';
import { assertClose } from '../support/numbers.js';

test("tp-grpo lowers a right completion's listed steps by the group's accuracy, and spares a wrong one's others", async (t) => {
  const { url } = await mockJudge(t, ({ response }, { prompt }) => {
    const isLong = response.includes('Step 3');
    return `Steps: ${!isLong ? 1 : prompt.includes('answer is right') ? '2, 3' : 2}`;
  });
  const set = [`rewards.process.server.url=${url}`];
  const lowered = { true: 0, false: 0 };
  for (const group of (await firstStep('tp-grpo', set)).groups) {
    const outcomes = group.map(({ correct }) => Number(correct));
    for (const { text, correct, advantages } of group) {
      const z = (correct - mean(outcomes)) / (standardDeviation(outcomes) || 1);
      const lines = text.split('\n');
      const listed = lines.length < 3 ? [0] : correct ? [1, 2] : [1];
      const expected = lines.map((_, at) => {
        if (at === lines.length - 1) return z;
        return correct ? z - listed.includes(at) * mean(outcomes) : listed.includes(at) * z;
      });
      assertClose(
        advantages,
        lines.flatMap((line, at) => Array(line.length + 1).fill(expected[at])),
        1e-3,
      );
      lowered[correct] += expected.some((value) => value !== z);
    }
  }
  assert.ok(lowered.true > 0 && lowered.false > 0);
});
