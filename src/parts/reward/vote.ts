import { taskOf } from '../../data/mix.js';
import type { Problem } from '../../data/types.js';
import { breathe } from '../../util/breathe.js';
import { groupBy, range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { Choice, Count, definePart, Options } from '../define.js';
import type { Completion, DetailedScore, RewardContext, Setting } from '../seams.js';
import { PLAIN_SAMPLING, sampleRollouts } from '../shared/generation/sample.js';
import { byGroup, slotsOf } from '../shared/generation/slots.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the reward "vote"';

interface Ballot {
  answer: string | null;
  text: string;
}

/** A ballot for the commonest answer. Of equally common ones, the first seen wins. */
function winnerOf(ballots: readonly Ballot[]): Ballot | undefined {
  const declared = ballots.filter(({ answer }) => answer !== null);
  const tallies = [...groupBy(declared, ({ answer }) => answer).values()];
  return tallies.sort((a, b) => b.length - a.length)[0]?.[0];
}

/** For each group, the index of the other group that asks its problem. They pair off in order. */
function partnersOf(problems: readonly Problem[]): number[] {
  const byId = groupBy(range(problems.length), (at) => problems[at]!.id);
  return problems.map(({ id }, at) => {
    const peers = byId.get(id)!;
    const partner = peers[peers.indexOf(at) ^ 1];
    if (partner !== undefined) return partner;
    throw new UserError(`${PART} needs each problem asked in two groups, as the sampler "paraphrases" does.`);
  });
}

export default definePart({
  seam: 'reward',
  type: 'vote',
  summary:
    'Pays for the answer that most voters give, with no gold answer. Logs `<name>/commonest`, the share of groups ' +
    'with the commonest label, which shows a collapse; `<name>/accuracy`, of the labels; and for partners, `<name>/agreement`.',
  formula: '1 if the declared answer is, as text, the commonest among the voters, else 0',
  source: 'Co-Reward (2025); Spurious Rewards (Shao et al. 2025)',
  options: Options({
    voters: Choice(['group', 'partner', 'reference'], {
      default: 'group',
      description:
        "The rollout's own group; the other group of its problem, from the sampler `paraphrases`; or the model " +
        'that the stage began with, whose label for a problem never changes.',
    }),
    samples: Count(64, 'The completions of `reference`.', 4096),
    labels: Choice(['all', 'wrong'], {
      default: 'all',
      description: "`wrong` scores only the prompts whose label the task's checker finds wrong, for a control run.",
    }),
  }),
  onHeldOut: false,
  async create({ voters, samples, labels }, { name, seed }) {
    const { extractAnswer } = await import('../../grade/math.js');
    const ballotOf = (text: string): Ballot => ({ text, answer: extractAnswer(text, 'strict')?.trim() || null });
    // No state: a label depends only on the seed and the problem, so a resumed run finds it again.
    const fixed = new Map<string, Ballot | undefined>();
    let setting: Setting | undefined;

    async function fixedLabel(problem: Problem, context: RewardContext): Promise<Ballot | undefined> {
      const key = JSON.stringify([problem.id, problem.prompt]);
      if (fixed.has(key)) return fixed.get(key);
      const model = await context.model('reference');
      const prompt = { problem, group: 0, context: model.tokenizer.encodePrompt(problem.prompt) };
      const { maxTokens = Infinity, rollout, step, signal } = context;
      const settings = { ...PLAIN_SAMPLING, temperature: 1, max_tokens: maxTokens, stop: rollout?.stop };
      const slots = slotsOf(prompt, samples, seed, name, problem.id);
      const replies = await sampleRollouts(model, slots, settings, { step, signal });
      return fixed.set(key, winnerOf(replies.map(({ text }) => ballotOf(text)))).get(key);
    }

    /** `own` is each group's own winner. */
    async function labelsFor(problems: Problem[], own: (Ballot | undefined)[], context: RewardContext) {
      if (voters === 'group') return own;
      const found: (Ballot | undefined)[] = [];
      if (voters === 'reference') {
        for (const problem of problems) found.push(await fixedLabel(problem, context));
        return found;
      }
      found.push(...partnersOf(problems).map((partner) => own[partner]));
      const agree = found.map((label, at) => Number(label !== undefined && label.answer === own[at]?.answer));
      context.log?.(`${name}/agreement`, mean(agree));
      return found;
    }

    return {
      singleTurn: voters === 'reference',
      models: voters === 'reference' ? ['reference'] : [],
      preflight(given) {
        setting = given;
        if (voters === 'group') requireRollouts(given, PART, 2);
        if (labels === 'wrong' && !given.task.check)
          throw new UserError(`${PART} needs gold answers to tell which labels are wrong, and the data has none.`);
      },
      async score(completions, context) {
        if (labels === 'wrong' && !setting) throw new UserError(`${PART} can tell wrong labels only in training.`);
        const ballots = new Map<Completion, Ballot>();
        for (const completion of completions) {
          await breathe(context.signal);
          ballots.set(completion, ballotOf(completion.text));
        }
        const groups = byGroup(completions);
        const problems = groups.map(([first]) => first!.problem);
        const own = groups.map((members) => winnerOf(members.map((member) => ballots.get(member)!)));
        const chosen = await labelsFor(problems, own, context);
        const right = problems.map((problem, at) => {
          const check = setting && taskOf(setting.task, problem).check;
          return check ? check(chosen[at]?.text ?? '', problem, 'strict').correct : undefined;
        });
        const commonest = winnerOf(chosen.flatMap((label) => label ?? []));
        context.log?.(
          `${name}/commonest`,
          mean(chosen.map((label) => Number(!!label && label.answer === commonest!.answer))),
        );
        context.log?.(`${name}/accuracy`, mean(right.flatMap((isRight) => (isRight === undefined ? [] : +isRight))));

        const indexOf = new Map(groups.map(([first], at) => [first!.group, at]));
        return completions.map((completion): DetailedScore => {
          const at = indexOf.get(completion.group)!;
          const [label, { answer: extracted }] = [chosen[at], ballots.get(completion)!];
          if (labels === 'wrong' && (!label || right[at] !== false))
            return { value: null, skipped: true, reason: 'the vote gave no wrong label' };
          if (!label) return { value: 0, extracted, reason: 'no voter declared an answer' };
          return { value: Number(extracted === label.answer), extracted, reason: `the vote is ${label.answer}` };
        });
      },
    };
  },
});
