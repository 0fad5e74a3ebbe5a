// The tasks of the lab of search, and their demonstrations.
import type { Problem, Split, Task } from '../../data/types.js';
import type { Verdict } from '../../grade/types.js';
import { range } from '../../util/collections.js';
import { Random } from '../../util/random.js';
import { distinctProblems, makeTask, splitAt } from '../generating.js';
import { standIn } from '../stand-in.js';
import { adviceOn, chainOf, declaredWord, drawWord, PLANS } from './world.js';

const SIZES = { train: 8000, validation: 200, test: 200 };
const HABITS = { plans: 0.5, misplans: 0.25, guesses: 0.35, omitsTags: 0.25, stopsEarly: 0.3, repeats: 0.3 };
/** The other models of the demonstrations, and the share of the words that each knows. */
const ADVISERS = [
  { name: 's', knows: 0.5 },
  { name: 'l', knows: 1 },
];

/** `lookup` and `routing` are the two tasks, and `both` is their demonstrations. */
export type FactsKind = 'lookup' | 'routing' | 'both';
const NAMES = { lookup: 'lab-facts', routing: 'lab-routing', both: 'lab-facts-mixed' };
const MARKS = { lookup: ['?', '??'], routing: ['!'], both: ['?', '??', '??', '!'] };

const call = (tag: string, text: string, result: string): string =>
  `<${tag}>${text}</${tag}>\n\n<information>${result}</information>\n\n`;

/** Deliberately flawed: it may guess, stop a hop short, search twice for one word, or ask a model that cannot know. */
function demonstrate(prompt: string, random: Random): string {
  const episode = random.integer(0, 2 ** 40);
  const chain = chainOf({ prompt }, episode)!;
  const does = (habit: keyof typeof HABITS): boolean => random.uniform() < HABITS[habit];
  const hops = chain.length - 1;
  const plan = does('plans') ? `${PLANS[does('misplans') ? 2 - hops : hops - 1]}\n` : '';
  if (does('guesses'))
    return plan + (does('omitsTags') ? `say ${drawWord(random)}` : `<answer>${drawWord(random)}</answer>`);
  if (prompt.endsWith('!')) {
    const { name, knows } = random.pick(ADVISERS);
    const advice = adviceOn(chain[0]!, knows, episode);
    return `${plan}${call('ask', `${name}: ${chain[0]}`, advice)}<answer>${advice}</answer>`;
  }
  const made = hops > 1 && does('stopsEarly') ? 1 : hops;
  const searches = range(made).map((hop) => call('search', chain[hop]!, chain[hop + 1]!));
  if (does('repeats')) searches.splice(1, 0, `again ${searches[0]}`);
  return `${plan}${searches.join('')}<answer>${chain[made]}</answer>`;
}

/** The word decides the split, so none is asked about in two. */
const splitOf = (word: string): Split => splitAt([1, 1, 7], 'facts split', word);

function drawProblem(kind: FactsKind, split: Split, index: number): Problem {
  const random = new Random('lab facts', split, index);
  let word = drawWord(random);
  while (splitOf(word) !== split) word = drawWord(random);
  const mark = random.pick(MARKS[kind]);
  const steps = [`Look up ${word}`, 'Look up the word that it points to'].slice(0, mark.length);
  return {
    id: `${split}-${index}`,
    prompt: word + mark,
    answer: null,
    completion: demonstrate(word + mark, random),
    columns: { hops: mark.length, reference_steps: steps },
  };
}

/** Only the environment `lab-facts` knows an episode's facts, and its word overrules this. */
const check = (completion: string): Verdict => ({
  correct: false,
  extracted: declaredWord(completion),
  reason: 'only the environment lab-facts knows the answer',
});

export function labFactsTask(kind: FactsKind): Task {
  const train = { length: SIZES.train, at: (index: number) => drawProblem(kind, 'train', index) };
  return makeTask(
    (split) => distinctProblems(SIZES[split], (index) => drawProblem(kind, split, index)),
    { name: NAMES[kind], train, check, checker: 'lab-facts', answerCue: '<answer>', standIn },
    { maxTokens: 224, samples: 2, facets: kind === 'lookup' ? ['hops'] : [] },
  );
}

export const labFactsMixedTask = (): Task => ({ ...labFactsTask('both'), bench: labFactsTask('lookup').bench });
