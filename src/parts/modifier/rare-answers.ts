import { mean, sum } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, Options, Type } from '../define.js';
import type { AdvantageModifier } from '../seams.js';
import { answerKeyOf, requireAnswers } from '../shared/batch/answer-key.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { noProblemReturns, unlessTrial, warnIfUniformGroupsAreDropped } from '../shared/idle.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the modifier "rare-answers"';

type Answer = string | null;

export default definePart({
  seam: 'modifier',
  type: 'rare-answers',
  summary:
    'Adds to the advantage a bonus for a final answer that the problem has seldom had, also in a group of equal ' +
    'rewards. Completions with no answer count as one, and never gain. Logs `<name>/bonus` and `<name>/distinct`, the ' +
    'answers in a group.',
  formula:
    'A + weight * B. With u = min(1, 1 / sqrt(times seen in earlier steps)): constant, B = u - offset; mean, B = u ' +
    "less the others' mean u; batch, B = -(others with its answer) / group size",
  source: 'Outcome-based Exploration for LLM Reasoning (Song et al. 2025)',
  options: Options({
    bonus: Choice(['constant', 'mean', 'batch'], { default: 'constant', description: '`batch` needs no history.' }),
    offset: Type.Number({ default: 1, description: 'For `constant`. At 0 it is plain UCB.' }),
    weight: NonNegative(0.2, "The bonus's."),
  }),
  create({ bonus, offset, weight }, made) {
    const { name } = made;
    const countsOf = (id: string) => new Map(recall(modifier.state, id));

    function bonusesOf(answers: readonly Answer[], id: string): number[] {
      const { length } = answers;
      if (bonus === 'batch')
        return answers.map((own) => (1 - answers.filter((other) => other === own).length) / length);
      const counts = countsOf(id);
      const novelties = answers.map((answer) => Math.min(1, 1 / Math.sqrt(counts.get(answer) ?? 0)));
      if (bonus === 'constant') return novelties.map((novelty) => novelty - offset);
      return novelties.map((own) => (length > 1 ? sum(novelties.map((other) => own - other)) / (length - 1) : 0));
    }

    const modifier: AdvantageModifier & { state: History<[Answer, number][]> } = {
      state: {},
      idle: (setting) => (bonus === 'batch' ? undefined : unlessTrial(noProblemReturns(setting), setting, made, PART)),
      preflight(setting) {
        requireRollouts(setting, PART, bonus === 'constant' ? 1 : 2);
        requireAnswers(setting, PART);
        warnIfUniformGroupsAreDropped(setting, made, PART);
      },
      modify(advantages, groups, context) {
        const asked = groups.map((group) => ({
          id: group[0]!.problem.id,
          answers: group.map((rollout) => answerKeyOf(rollout, context.task)),
        }));
        const bonuses = asked.flatMap(({ id, answers }) =>
          bonusesOf(answers, id).map((own, at) => (answers[at] === null ? Math.min(0, own) : own)),
        );
        for (const { id, answers } of bonus === 'batch' ? [] : asked) {
          const counts = countsOf(id);
          for (const answer of answers) counts.set(answer, (counts.get(answer) ?? 0) + 1);
          remember(modifier.state, id, [...counts]);
        }
        context.log(`${name}/bonus`, mean(bonuses));
        context.log(`${name}/distinct`, mean(asked.map(({ answers }) => new Set(answers).size)));
        return advantages.map((own, index) => own.map((advantage) => advantage + weight * bonuses[index]!));
      },
    };
    return modifier;
  },
});
