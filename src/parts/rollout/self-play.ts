import { PUZZLE_KINDS } from '../../code/puzzles.js';
import type { Puzzle, PuzzleKind } from '../../code/puzzles.js';
import { sandboxOption } from '../../code/settings.js';
import { defuse } from '../../data/judge-prompt.js';
import { languageOf } from '../../data/tests.js';
import type { Problem } from '../../data/types.js';
import type { ModelHandle } from '../../model/types.js';
import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { deriveSeed, Random } from '../../util/random.js';
import { seal } from '../../util/sealed.js';
import { Count, definePart, Options } from '../define.js';
import type { Rollout, RolloutStep, SamplingContext } from '../seams.js';
import { learnability, Referee } from '../shared/generation/referee.js';
import { generate } from '../shared/generation/sample.js';

type Buffers = Record<PuzzleKind, Puzzle[]>;

interface Ask {
  kind: PuzzleKind;
  role: 'propose' | 'solve';
  group: number;
  prompt: string;
  /** Tells apart several completions to one prompt. */
  draw?: number;
}

/** The policy, asked in words of self-play's own. */
function askerOf(policy: ModelHandle, seed: number, context: SamplingContext) {
  const { tokenizer, contextLength } = policy;
  const safe = (prompt: string): string => defuse(prompt, [], tokenizer.specialTexts);
  const longest = Math.min(context.rollout.max_prompt_tokens, contextLength - 1);
  return {
    fits: (prompt: string): boolean => tokenizer.encodePrompt(safe(prompt)).length <= longest,
    ask(asks: readonly Ask[]): Promise<Rollout[]> {
      const slots = asks.map(({ kind, role, group, prompt, draw = -1 }) => {
        const problem: Problem = { id: `${role}-${kind}`, prompt: safe(prompt), answer: null, columns: {} };
        const sample = PUZZLE_KINDS.indexOf(kind) + (role === 'solve' ? PUZZLE_KINDS.length : 0);
        const own = deriveSeed(seed, context.step, group, sample, draw);
        return { problem, group, sample, seed: own, context: tokenizer.encodePrompt(problem.prompt) };
      });
      return generate(slots, context);
    },
  };
}

/** `score` is null for a completion that is not well formed. */
function ruled(rollout: Rollout, score: number | null, success: boolean): Rollout {
  const columns = { task: rollout.problem.id, formed: Number(score !== null), score: score ?? 0 };
  return { ...rollout, success, problem: { ...rollout.problem, columns } };
}

export default definePart({
  seam: 'rollout',
  type: 'self-play',
  summary:
    "Ignores the dataset's prompts. In the place of each, the policy proposes three tasks about programs and solves " +
    'three: to predict an output, to find an input, and to write a program. Rewards read `row.task`, `row.formed` and ' +
    "`row.score`: whether a solver was right, or a proposal's learnability over `group` tries. Only solvers count in the " +
    'metrics. Logs `self-play/valid`, `self-play/learnability` and `self-play/tasks`.',
  formula: 'learnability = 1 - the solve rate, or 0 where that rate is 0',
  source: 'Absolute Zero (Zhao et al. 2025)',
  options: Options({
    examples: Count(6, 'Earlier tasks that a proposer is shown.'),
    capacity: Count(16384, 'The latest tasks of each kind that it keeps.'),
    sandbox: sandboxOption('Laid over `dataset.sandbox`.'),
  }),
  create: ({ examples: mostExamples, capacity, sandbox: own }, { seed }): RolloutStep => ({
    state: { deduction: [], abduction: [], induction: [] } satisfies Buffers,
    traits: ['adds-columns'],
    mostReplies: (group) => PUZZLE_KINDS.length * Math.max(2, group),
    async preflight({ problems, episodes }) {
      if (episodes) throw new UserError('the rollout "self-play" asks in single turns. Remove tools and environment.');
      await languageOf(problems.at(0)!).require({ ...problems.at(0)!.sandbox, ...own });
    },
    async rollOut(prompts, { group: tries }, context) {
      const buffers = this.state as Buffers;
      const { problem: first } = prompts[0]!;
      const referee = new Referee(languageOf(first), { sandbox: { ...first.sandbox, ...own }, signal: context.signal });
      const { phrasing } = referee;
      const asker = askerOf(await context.model('policy'), seed, context);
      const known = (...kinds: PuzzleKind[]): Puzzle[] => [phrasing.seed].concat(...kinds.map((kind) => buffers[kind]));
      const places = PUZZLE_KINDS.flatMap((kind) => {
        const pool = kind === 'induction' ? known('deduction', 'abduction') : known(kind);
        return prompts.map(({ group }) => ({ kind, group, pool, random: new Random(seed, kind, context.step, group) }));
      });

      const requests = places.map(({ kind, group, pool, random }) => {
        const examples = [...new Set(range(mostExamples).map(() => random.pick(pool)))];
        while (examples.length > 0 && !asker.fits(phrasing.request(kind, examples))) examples.pop();
        if (examples.length === 0) examples.push(phrasing.seed);
        return { kind, group, examples, role: 'propose' as const, prompt: phrasing.request(kind, examples) };
      });
      const proposals = await asker.ask(requests);
      const puzzles = await Promise.all(
        requests.map(async ({ kind, examples }, at) => {
          const puzzle = await referee.puzzleIn(kind, proposals[at]!.text, examples);
          return puzzle && asker.fits(phrasing.question(kind, puzzle)) ? seal(puzzle) : null;
        }),
      );

      const solve = async (tasks: { at: number; puzzle: Puzzle; draw?: number }[]) => {
        const completions = await asker.ask(
          tasks.map(({ at, puzzle, draw }) => {
            const { kind, group } = places[at]!;
            return { kind, group, draw, role: 'solve', prompt: phrasing.question(kind, puzzle) };
          }),
        );
        return Promise.all(
          tasks.map(async ({ at, puzzle }, index) => {
            const reply = completions[index]!;
            return { at, reply, right: await referee.solves(places[at]!.kind, puzzle, reply.text) };
          }),
        );
      };
      const trials = await solve(
        puzzles.flatMap((puzzle, at) => (puzzle ? range(tries).map((draw) => ({ at, puzzle, draw })) : [])),
      );
      const worths = puzzles.map(
        (puzzle, at) => puzzle && learnability(trials.filter((one) => one.at === at && one.right).length / tries),
      );
      const solutions = await solve(
        places.map(({ kind, random }, at) => ({ at, puzzle: puzzles[at] ?? random.pick(known(kind)) })),
      );

      for (const kind of PUZZLE_KINDS) {
        const fresh = puzzles.flatMap((puzzle, at) => (puzzle && places[at]!.kind === kind ? puzzle : []));
        buffers[kind] = buffers[kind].concat(fresh).slice(-capacity);
      }
      context.log('self-play/valid', mean(puzzles.map((puzzle) => Number(puzzle !== null))));
      context.log('self-play/learnability', mean(worths.map((worth) => worth ?? 0)));
      context.log('self-play/tasks', known(...PUZZLE_KINDS).length - 1);
      return [
        ...proposals.map((reply, at) => ({ ...ruled(reply, worths[at]!, puzzles[at] !== null), measured: false })),
        ...solutions.map(({ reply, right }) => ruled(reply, right === null ? null : Number(right), right === true)),
      ];
    },
  }),
});
