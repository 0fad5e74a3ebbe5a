// What training changed besides accuracy: which problems a model can solve at all, and how varied its answers are.
import type { EvalSample } from '../../store/evaluations.js';
import { groupBy, range } from '../../util/collections.js';
import { mean, sum } from '../../util/numbers.js';
import { passAtK, passCounts } from '../estimates.js';

/** [run][problem][sample] */
export type Replies = readonly (readonly (readonly Pick<EvalSample, 'correct' | 'extracted'>[])[])[];

/** Problems by who solves them in at least one sample: means over each pair of a run of a and a run of b. */
export interface Support {
  both: number;
  lost: number;
  gained: number;
  neither: number;
}

export interface DifficultyBin {
  /** Of a's accuracy on a problem, in the samples that are set aside for sorting. */
  up_to: number;
  problems: number;
  /** Accuracy, and pass@k for k half the samples, in a's other samples and in as many of b's. */
  accuracy: [a: number, b: number];
  pass_at_k: [a: number, b: number];
  /** How many of these problems fall in each bin for b. */
  moved_to: number[];
}

export interface Coverage extends Support {
  /** The samples of each problem. */
  k: number;
  /** both / (both + lost). This and the next three are null where they would divide by 0. */
  retention: number | null;
  /** gained / (both + gained) */
  discovery: number | null;
  /** The harmonic mean of those two. */
  dynamic_score: number | null;
  /** (gained - lost) / (both + gained + lost) */
  net_change: number | null;
  /** How many problems luck alone gains, and loses: one half of a's samples against the other, so at k / 2. */
  by_chance: number;
  /** In nats, over a problem's extracted answers. */
  answer_entropy: [a: number, b: number];
  pass_at_k: { k: number; a: number; b: number }[];
  by_difficulty: DifficultyBin[];
}

const BIN_EDGES = [0, 0.05, 0.25, 0.5, 1];
const FEWEST_SAMPLES = 4;

type Samples = Replies[number][number];

const rightOf = (samples: Samples): number => sum(samples.map(({ correct }) => correct));
const accuracyOf = (samples: Samples): number => rightOf(samples) / samples.length;
const ratio = (top: number, bottom: number): number | null => (bottom === 0 ? null : top / bottom);

function halves(completions: Replies): [Replies, Replies] {
  const size = Math.floor(completions[0]![0]!.length / 2);
  const half = (start: number): Replies => completions.map((run) => run.map((own) => own.slice(start, start + size)));
  return [half(0), half(size)];
}

/** For each problem, the mean over the runs. */
const byProblem = (completions: Replies, measure: (samples: Samples) => number): number[] =>
  completions[0]!.map((_, problem) => mean(completions.map((run) => measure(run[problem]!))));

function supportOf(a: Replies, b: Replies): Support {
  const [inA, inB] = [a, b].map((side) => byProblem(side, (samples) => Number(rightOf(samples) > 0)));
  const count = (chance: (a: number, b: number) => number): number =>
    sum(inA!.map((own, at) => chance(own, inB![at]!)));
  return {
    both: count((x, y) => x * y),
    lost: count((x, y) => x * (1 - y)),
    gained: count((x, y) => (1 - x) * y),
    neither: count((x, y) => (1 - x) * (1 - y)),
  };
}

export function supportRates({ both, lost, gained }: Omit<Support, 'neither'>) {
  const [retention, discovery] = [ratio(both, both + lost), ratio(gained, both + gained)];
  const defined = retention !== null && discovery !== null;
  return {
    retention,
    discovery,
    dynamic_score: defined ? ratio(2 * retention * discovery, retention + discovery) : null,
    net_change: ratio(gained - lost, both + gained + lost),
  };
}

/** Completions with no answer are one class, and so are the right ones, however they are written. */
export function answerEntropy(samples: Samples): number {
  const classes = groupBy(samples, ({ correct, extracted }) => (correct ? true : extracted));
  return sum([...classes.values()].map(({ length }) => (length / samples.length) * Math.log(samples.length / length)));
}

/** Sorting and measuring on the same samples would show a false gain on hard problems, by regression to the mean. */
function byDifficulty(a: Replies, b: Replies): DifficultyBin[] {
  const [[sortingA, measuredA], [sortingB, measuredB]] = [halves(a), halves(b)];
  const binsOf = (side: Replies): number[] =>
    byProblem(side, accuracyOf).map((accuracy) => BIN_EDGES.findIndex((edge) => accuracy <= edge));
  const [from, to] = [binsOf(sortingA), binsOf(sortingB)];
  const measures = [accuracyOf, (samples: Samples) => Number(rightOf(samples) > 0)].map((measure) =>
    [measuredA, measuredB].map((side) => byProblem(side, measure)),
  );
  return BIN_EDGES.flatMap((edge, bin) => {
    const own = range(from.length).filter((problem) => from[problem] === bin);
    if (own.length === 0) return [];
    const [accuracy, solved] = measures.map(
      (sides) => sides.map((values) => mean(own.map((problem) => values[problem]!))) as [number, number],
    );
    const moved = BIN_EDGES.map((_, target) => own.filter((problem) => to[problem] === target).length);
    return { up_to: edge, problems: own.length, accuracy: accuracy!, pass_at_k: solved!, moved_to: moved };
  });
}

/** Null with too few samples of each problem to tell. */
export function coverageOf(a: Replies, b: Replies): Coverage | null {
  const k = a[0]![0]!.length;
  if (k < FEWEST_SAMPLES) return null;
  const support = supportOf(a, b);
  const luck = a.map((run) => supportOf(...halves([run])));
  const overall = (side: Replies, measure: (samples: Samples) => number): number => mean(byProblem(side, measure));

  return {
    k,
    ...support,
    ...supportRates(support),
    by_chance: mean(luck.map(({ lost, gained }) => (lost + gained) / 2)),
    answer_entropy: [overall(a, answerEntropy), overall(b, answerEntropy)],
    pass_at_k: passCounts(k).map((drawn) => {
      const chance = (samples: Samples): number => passAtK(k, rightOf(samples), drawn);
      return { k: drawn, a: overall(a, chance), b: overall(b, chance) };
    }),
    by_difficulty: byDifficulty(a, b),
  };
}

/** As `0`, or `0.05 to 0.25`. */
export function binName(edge: number): string {
  return edge === 0 ? '0' : `${BIN_EDGES[BIN_EDGES.indexOf(edge) - 1]} to ${edge}`;
}
