// Games for the environment `guessing`. Each has as many candidates as its guesses can cover, so only halving is sure to win.
import { ENGLISH, Guessing, guessesFor, reachOf, TERSE } from './guessing-game.js';
import type { Game } from './guessing-game.js';
import type { Random } from '../../util/random.js';
import { parseList } from '../../data/choices.js';
import { textOf, valueAt } from '../../data/names.js';
import type { Checker, Problem } from '../../data/types.js';
import type { Family } from './family.js';

const SYMBOLS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijk';
/** How many more there are to draw from than a game has. Few enough that a tiny model learns to copy each. */
const SPARE_SYMBOLS = 6;
/** The shares of a terse demonstration's guesses that are blind, and that repeat the last or take the first listed. */
const [BLIND, LAZY] = [0.1, 0.45];

/** Or why the problem is none. */
export function gameOf({ columns, answer }: Problem): Game | string {
  const list = parseList(valueAt(columns, 'candidates'));
  const candidates = Array.isArray(list) ? list.map((item) => textOf(item)?.trim() ?? '') : [];
  if (candidates.length === 0 || candidates.includes('')) return 'it has no column "candidates" with a list of texts';
  if (new Set(candidates).size < candidates.length) return 'a candidate is listed twice';
  const secret = candidates.indexOf(answer ?? '');
  if (secret < 0) return 'its answer is not among its candidates';
  const guesses = Number(textOf(valueAt(columns, 'guesses')) || guessesFor(candidates.length));
  return Number.isInteger(guesses) && guesses > 0 ? { candidates, secret, guesses } : '"guesses" is no count above 0';
}

/** For a completion that no environment judged. */
const check: Checker = (completion, problem) => {
  const wording = (problem.prompt as string).includes(ENGLISH.stop) ? ENGLISH : TERSE;
  const made = wording.read(completion).slice(0, (gameOf(problem) as Game).guesses);
  const correct = made.includes(problem.answer!);
  return { correct, extracted: made.at(-1) ?? null, reason: correct ? 'guessed' : 'not guessed' };
};

/** The terse ones are flawed, to leave RL something to improve. */
function demonstrate(game: Game, terse: boolean, random: Random): string {
  const [play, wording] = [new Guessing(game), terse ? TERSE : ENGLISH];
  let [text, guess] = ['', game.candidates[0]!];
  while (!play.over) {
    const draw = terse ? random.uniform() : 1;
    if (draw < BLIND) guess = random.pick(game.candidates);
    else if (draw >= BLIND + LAZY) guess = random.pick(play.bestGuesses());
    const hint = wording.hints[play.play(guess)];
    text += wording.write(guess) + (play.over ? '' : terse ? hint : `\n<result>${hint}</result>\n`);
  }
  return text;
}

const inEnglish = ({ candidates, guesses }: Game): string =>
  `I am thinking of one of these numbers: ${candidates.join(', ')}.\nFind it in at most ${guesses} guesses. ` +
  'Make one guess at a time, between <guess> and </guess>. I will answer whether my number is higher or lower.';

export const guessing: Family = {
  summary: 'Generated games of higher or lower, for the environment `guessing`',
  column: 'guesses',
  levels: [2, 5],
  usual: [3, 3],
  check,
  checker: 'guessing',
  draw(guesses, random) {
    const ranks = [
      ...random
        .permutation(reachOf(guesses) + SPARE_SYMBOLS)
        .slice(0, reachOf(guesses))
        .sort(),
    ];
    return {
      // Without the secret: a held-out list is never trained on, whichever of it is sought.
      key: `guessing ${ranks.join()}`,
      pose(terse) {
        const candidates = ranks.map((rank) => (terse ? SYMBOLS[rank]! : String(7 * rank + random.integer(1, 7))));
        const game = { candidates, guesses, secret: random.integer(0, candidates.length - 1) };
        return {
          prompt: terse ? `${candidates.join('')}:` : inEnglish(game),
          answer: candidates[game.secret]!,
          completion: demonstrate(game, terse, random),
          columns: { candidates },
        };
      },
    };
  },
};
