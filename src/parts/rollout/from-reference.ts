import { taskOf } from '../../data/mix.js';
import type { Problem, Task } from '../../data/types.js';
import { groupBy, range } from '../../util/collections.js';
import { greatest, mean } from '../../util/numbers.js';
import { Random } from '../../util/random.js';
import { Choice, definePart, Options, Type } from '../define.js';
import type { Rollout } from '../seams.js';
import { givenPrefix } from '../shared/generation/sample.js';
import { byGroup, DECISIONS } from '../shared/generation/slots.js';
import { requireData, requireReferences } from '../shared/preflight.js';
import { splitOptions, StepSplitter } from '../shared/steps/split.js';

const PART = 'the rollout "from-reference"';

/** The first 0, 1, 2... steps of the reference solution, short of the last and of any that declares the answer. */
export function beginningsOf(problem: Problem, task: Task, splitter: StepSplitter): string[] {
  const { completion: text = '' } = problem;
  const steps = splitter.steps({ problem, text, group: 0, sample: 0, finish: 'stop' }, task);
  const beginnings = ['', ...steps.slice(0, -1).map(({ characters }) => text.slice(0, characters))];
  const { check } = taskOf(task, problem);
  const telling = beginnings.findIndex((beginning) => beginning && check?.(beginning, problem, 'strict').correct);
  return telling < 0 ? beginnings : beginnings.slice(0, telling);
}

/** At most `count` of the numbers below `length`, evenly spaced from the first to the last. */
export const spaced = (length: number, count: number): number[] =>
  length <= count ? range(length) : range(count).map((at) => Math.round((at * (length - 1)) / (count - 1)));

export default definePart({
  seam: 'rollout',
  type: 'from-reference',
  summary:
    "Starts a group's completions with the first steps of the reference solution, which no loss touches. The step's " +
    'accuracy includes that help. Logs `given/<k>`, the accuracy after k steps, and `rollout/given`, the mean k.',
  source: 'Reverse Curriculum Reinforcement Learning (Xi et al. 2024)',
  options: Options({
    order: Choice(['mixed', 'staged'], {
      default: 'mixed',
      description:
        'Each group draws its start at random; or all begin at the latest, and move back as the stage goes on.',
    }),
    starts: Type.Integer({
      minimum: 2,
      default: 5,
      description: 'The most starts in a solution, evenly spaced from no step to all but the last.',
    }),
    ...splitOptions,
  }),
  create({ order, starts, ...splitting }, { seed }) {
    const splitter = new StepSplitter(splitting);
    /** By group, in this batch. */
    const stepsGiven = new Map<number, number>();
    return {
      singleTurn: true,
      decides: [DECISIONS.start],
      preflight(setting) {
        requireReferences(setting, PART);
        const hasSteps = (problem: Problem): boolean => beginningsOf(problem, setting.task, splitter).length > 1;
        const need = `${PART} needs reference solutions with a step before the answer`;
        requireData(setting, hasSteps, need, 'Say where a step ends in rollout.split.');
      },
      async start(slots, context) {
        const { step, totalSteps, task } = context;
        const policy = await context.model('policy');
        return byGroup(slots).flatMap((own) => {
          const { problem, group } = own[0]!;
          const longest = greatest(own.map((slot) => slot.context.length));
          const room = Math.min(context.rollout.max_tokens, policy.contextLength - longest);
          const beginnings = beginningsOf(problem, task, splitter)
            .map((text) => policy.tokenizer.encodeFollowing(text))
            .filter(({ length }) => length < room);
          const choices = spaced(beginnings.length, starts);
          const along =
            order === 'mixed' ? new Random(seed, 'start', step, group).uniform() : (step - 0.5) / totalSteps;
          const given = choices.at(-1 - Math.floor(along * choices.length))!;
          stepsGiven.set(group, given);
          const prefix = given > 0 ? givenPrefix(beginnings[given]!) : undefined;
          return own.map((slot) => ({ ...slot, prefix }));
        });
      },
      observe(_prompts, groups, context) {
        const givenTo = ({ group }: Rollout): number => stepsGiven.get(group)!;
        context.log('rollout/given', mean(groups.flat().map(givenTo)));
        for (const [given, rollouts] of groupBy(groups.flat(), givenTo))
          context.log(`given/${given}`, mean(rollouts.flatMap(({ correct }) => (correct === null ? [] : +correct))));
      },
    };
  },
});
