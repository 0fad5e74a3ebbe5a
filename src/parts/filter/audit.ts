import { mean } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';

export default definePart({
  seam: 'filter',
  type: 'audit',
  summary:
    "Leaves out nothing, and holds each reward against the task's checker. Logs `precision/<reward>` and " +
    '`violation_recall/<reward>` where they are defined.',
  formula: 'precision = right and rewarded / rewarded; violation recall = wrong and unrewarded / wrong',
  source: 'Precision over Diversity (Zeng et al. 2026)',
  options: Options({
    threshold: Type.Number({ default: 0.5, description: 'A rollout is rewarded if the raw score is at least this.' }),
  }),
  blind: true,
  create({ threshold }) {
    // With retries, a step's rollouts come in several calls.
    let seen = { step: 0, verdicts: new Map<string, { correct: boolean; rewarded: boolean }[]>() };
    return {
      keep(groups, context) {
        if (seen.step !== context.step) seen = { step: context.step, verdicts: new Map() };
        for (const { scores, correct } of groups.flat()) {
          for (const [name, { value }] of Object.entries(scores)) {
            if (correct === null || value === null) continue;
            if (!seen.verdicts.has(name)) seen.verdicts.set(name, []);
            seen.verdicts.get(name)!.push({ correct, rewarded: value >= threshold });
          }
        }
        for (const [name, verdicts] of seen.verdicts) {
          const [paid, wrong] = [
            verdicts.filter(({ rewarded }) => rewarded),
            verdicts.filter(({ correct }) => !correct),
          ];
          context.log(`precision/${name}`, mean(paid.map(({ correct }) => Number(correct))));
          context.log(`violation_recall/${name}`, mean(wrong.map(({ rewarded }) => Number(!rewarded))));
        }
        return [...groups];
      },
    };
  },
});
