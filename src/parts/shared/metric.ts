import type { Signal } from '../part.js';

/** The rewards behind one of a step's metrics. */
export function readsOfMetric(metric: string): Signal[] {
  if (metric === 'outcome' || metric === 'reward') return [metric];
  const name = /^(?:reward|paid|spread|missing)\/(.*)/.exec(metric)?.[1];
  return name === undefined ? [] : [`score:${name}`];
}
