import { gameOf } from '../../graded/guessing.js';
import type { Problem } from '../../../data/types.js';
import { ENGLISH, Guessing, TERSE } from '../../graded/guessing-game.js';
import type { Game } from '../../graded/guessing-game.js';
import { UserError } from '../../../util/errors.js';
import { uniformAt } from '../../../util/random.js';
import { Choice, Options, Share, Type } from '../../../util/schema.js';
import { definePart } from '../../../parts/define.js';

function requireGame(problem: Problem): Game {
  const game = gameOf(problem);
  if (typeof game !== 'string') return game;
  throw new UserError(
    `the environment "guessing" cannot play problem ${problem.id}: ${game}. The dataset "guessing" has games.`,
  );
}

export default definePart({
  seam: 'environment',
  type: 'guessing',
  summary:
    "Higher or lower: the policy seeks the row's answer among its ordered `candidates`, in the row's number of " +
    "`guesses`. Each turn's `info` has `best`, the oracle's true verdict, and `progress`, from 0 to 1.",
  formula: 'a guess is best if it can still be right, and no other wins for more of the secrets that remain',
  source: 'Verifiable Process Rewards for Agentic Reasoning, for the oracle and its noise',
  options: Options({
    pays: Choice(['oracle', 'win'], {
      default: 'oracle',
      description: "A turn's reward is 1 for a best guess, or only for the right one, and otherwise 0.",
    }),
    oracle_noise: Share(0, "The chance that the oracle's verdict is flipped before it is paid."),
    terse: Type.Boolean({
      default: false,
      description: 'For `lab-guessing`: a guess is `k?` instead of `<guess>k</guess>`, and a hint is `+` or `-`.',
    }),
  }),
  create({ pays, oracle_noise: noise, terse }, made) {
    if (noise > 0 && pays !== 'oracle') throw new UserError('environment.oracle_noise needs pays: oracle.');
    const wording = terse ? TERSE : ENGLISH;
    return {
      stops: [wording.stop],
      preflight({ problems, maxTurns = Infinity }) {
        let most = 0;
        for (let index = 0; index < problems.length; index++)
          most = Math.max(most, requireGame(problems.at(index)!).guesses);
        if (most > maxTurns)
          made.warn(`A game allows ${most} guesses, but environment.max_turns ends it after ${maxTurns}.`);
      },
      reset({ problem, seed }) {
        const play = new Guessing(requireGame(problem));
        return {
          step(text) {
            const action = wording.read(text).at(-1);
            const best = action !== undefined && play.bestGuesses().includes(action);
            const flipped = uniformAt(seed, 'oracle', play.left) < noise;
            const hint = play.play(action);
            return {
              observation: wording.hints[hint],
              reward: Number(pays === 'win' ? play.won : best !== flipped),
              done: play.over,
              success: play.won,
              warning: hint === 'illegal',
              action,
              info: { best: Number(best), progress: play.progress },
            };
          },
        };
      },
    };
  },
});
