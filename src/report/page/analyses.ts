// The parts of a comparison that go beyond final accuracy.
import { basename } from 'node:path';
import type { CompareResult } from '../../eval/compare.js';
import { binName } from '../../eval/compare/coverage.js';
import { html, percent, section, table, unitsOf } from './html.js';
import type { Content } from './html.js';

const whole = (value: number): string => Math.round(value).toLocaleString('en');
const change = ([a, b]: readonly [number, number], show = percent): string => `${show(a)} → ${show(b)}`;

export function coverageSection({ comparisons }: CompareResult): Content {
  const parts = comparisons.flatMap(({ a, b, bench, coverage }) => {
    if (!coverage) return [];
    const { k, both, gained, lost, neither, by_chance: luck, answer_entropy: entropy } = coverage;
    const last = coverage.pass_at_k.at(-1)!;
    const counts = [both, gained, lost, neither, luck].map((count) => Number(count.toFixed(1)));
    const bins = coverage.by_difficulty.map((bin) => [
      binName(bin.up_to),
      bin.problems,
      change(bin.accuracy),
      change(bin.pass_at_k),
    ]);
    return [
      html`<h3>${a} → ${b} on ${basename(bench)}</h3>`,
      table(
        [`pass@${k}`, 'Answer entropy', 'Solved by both', 'Gained', 'Lost', 'By neither', 'Gained by luck'],
        [[change([last.a, last.b]), change(entropy, (nats) => nats.toFixed(2)), ...counts]],
        [2, 3, 4, 5, 6],
      ),
      table([`Accuracy of ${a}`, 'Problems', 'Accuracy', `pass@${Math.floor(k / 2)}`], bins, [1, 2, 3]),
    ];
  });
  const note =
    "Problems count as solved if any sample is right. Luck is measured between two halves of the baseline's samples. " +
    'One half also sorts the problems by difficulty, and the other measures the gain.';
  return parts.length > 0 && section('coverage', 'What changed', note, parts);
}

export function efficiencySection({ efficiency }: CompareResult): Content {
  const rows = efficiency.map(({ bench, subject, metric, target, reached, by_run: runs }) => [
    basename(bench),
    subject,
    unitsOf(metric).value(target),
    ...(reached ? [reached.step, reached.tokens, reached.replies, reached.seconds].map(whole) : ['never', '', '', '']),
    `${runs.filter(Boolean).length} of ${runs.length}`,
  ]);
  const headings = ['Bench', '', 'Score', 'Steps', 'Tokens', 'Completions', 'Seconds', 'Runs that reached it'];
  const note = "Where the mean of a subject's runs first reaches the score. All that the policy generated counts.";
  return (
    rows.length > 0 && section('efficiency', 'Cost to reach a score', note, table(headings, rows, [2, 3, 4, 5, 6, 7]))
  );
}
