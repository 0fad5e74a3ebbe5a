// The numbers behind a report's charts. assets/report/charts.js draws them.
import { hashValue } from '../util/hash.js';
import { greatest, least } from '../util/numbers.js';

export type Point = [x: number, y: number];

export interface Line<Run = Point[]> {
  subject: number;
  /** Whether it describes the model before training. */
  before?: boolean;
  /** Whether it is a learned reward, drawn beside the truth on a scale of its own. */
  proxy?: boolean;
  runs: Run[];
}

export interface Plot {
  /** Of its element. It stays the same as a run goes on. */
  id: string;
  title: string;
  /** The other metrics that have this very curve. */
  same?: string[];
  axis: 'step' | 'k' | 'tokens' | 'seconds' | '√KL';
  /** Whether it is one of a curve's three, by step, tokens and seconds, of which the reader sees one. */
  byCost?: boolean;
  /** Whether it is a share of 1, shown as a percentage. */
  share: boolean;
  /** Whether its points are few, and so are marked and not smoothed. */
  sparse: boolean;
  lines: () => Line[];
}

export interface Figure extends Omit<Plot, 'lines'> {
  x: number[];
  /** Each has a value, or null, for every run and x. */
  lines: Line<(number | null)[]>[];
}

export const plotId = (...key: string[]): string => `plot-${hashValue(key).slice(0, 12)}`;

const MOST_POINTS = 400;

/** Which stretch of the axis an x lies in. Where the points are few, each x has its own. */
function binning(runs: readonly Point[][]): (x: number) => number {
  if (runs.every(({ length }) => length <= MOST_POINTS)) return (x) => x;
  const ends = runs.flatMap((points) => [points[0]![0], points.at(-1)![0]]);
  const first = least(ends);
  const width = Math.ceil((greatest(ends) - first + 1) / MOST_POINTS);
  return (x) => Math.floor((x - first) / width);
}

/** Puts every run on one axis, from `from` to `to`. The points of a long run are averaged over stretches. */
export function figureOf(plot: Plot, [from, to] = [-Infinity, Infinity]): Figure {
  // A point beyond each end lets a line reach the edge.
  const within = (points: Point[]): Point[] => {
    if (points.length === 0 || points[0]![0] > to || points.at(-1)![0] < from) return [];
    const beyond = points.findIndex((point) => point[0] >= to);
    const before = points.findLastIndex((point) => point[0] <= from);
    return points.slice(Math.max(0, before), beyond < 0 ? undefined : beyond + 1);
  };
  const lines = plot
    .lines()
    .map((line) => ({ ...line, runs: line.runs.map(within).filter(({ length }) => length > 0) }))
    .filter(({ runs }) => runs.length > 0);
  const binOf = binning(lines.flatMap(({ runs }) => runs));
  const lastIn = new Map<number, number>();
  /** The points are in order, so a stretch ends where the next begins. */
  const meansOf = (points: Point[]): Map<number, number> => {
    const means = new Map<number, number>();
    for (let at = 0, first = 0, total = 0; at < points.length; at++) {
      const x = points[at]![0];
      total += points[at]![1];
      if (at + 1 < points.length && binOf(points[at + 1]![0]) === binOf(x)) continue;
      means.set(binOf(x), Number((total / (at + 1 - first)).toPrecision(5)));
      lastIn.set(binOf(x), Math.max(x, lastIn.get(binOf(x)) ?? x));
      [first, total] = [at + 1, 0];
    }
    return means;
  };
  const means = lines.map(({ runs }) => runs.map(meansOf));
  const bins = [...lastIn.keys()].sort((a, b) => a - b);
  return {
    ...plot,
    x: bins.map((bin) => lastIn.get(bin)!),
    lines: lines.map((line, at) => ({
      ...line,
      runs: means[at]!.map((own) => bins.map((bin) => own.get(bin) ?? null)),
    })),
  };
}
