import type { Signal } from '../part.js';

/** The rewards behind one of a step's metrics. */
export function readsOfMetric(metric: string): Signal[] {
  if (metric === 'outcome' || metric === 'reward') return [metric];
  const name = /^(?:reward|paid|spread|missing)\/(.*)/.exec(metric)?.[1];
  return name === undefined ? [] : [`score:${name}`];
}

/** For a controller's `blind`: these say nothing of whether a completion is right. */
export const blindToMetric = ({ metric }: { metric?: string }): object | undefined =>
  ['kl', 'entropy', 'length', 'truncated', 'clipped', 'grad_norm'].includes(metric!) ? {} : undefined;
