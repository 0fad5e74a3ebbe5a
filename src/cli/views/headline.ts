// The column of results in a list of runs.
import { basename } from 'node:path';
import type { LatestResult } from '../../store/headline.js';
import { fraction } from '../output.js';

export function headingOf(runs: readonly LatestResult[]): string {
  const metrics = new Set(runs.flatMap(({ metric }) => metric ?? []));
  return metrics.size > 1 ? 'result' : ([...metrics][0] ?? 'accuracy');
}

export function describeLatest(result: LatestResult, runs: readonly LatestResult[]): string {
  const { metric, bench } = result;
  const value = metric && result[metric];
  if (value === null) return '-';
  return `${headingOf(runs) === metric ? '' : `${metric} `}${fraction(value)} on ${basename(bench!)}`;
}
