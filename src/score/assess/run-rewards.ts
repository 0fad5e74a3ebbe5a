// A run's own rewards as a scorer of stored text, without what only training can give them.
import { outcomeOrder } from '../../parts/shared/mixture/formulas.js';
import type { RewardSpec } from '../../parts/shared/mixture/formulas.js';
import type { Rewards } from '../rewards.js';

/** The others stay, unpaid, for its formula to read. */
export function paidOnlyBy(name: string, all: Rewards): Rewards {
  const rewards = all.rewards.map((spec) =>
    spec.name === name
      ? { ...spec, weight: 1, when: undefined, threshold: undefined, priority: undefined }
      : { ...spec, weight: 0, priority: undefined },
  );
  return { ...all, rewards, mixer: { type: 'sum', missing: 'exclude' } };
}

/** Through a formula, a gate or a judge's prompt. */
function reads(reader: RewardSpec, other: RewardSpec, main: RewardSpec): boolean {
  const texts = [reader.formula, reader.when, reader.criteria, reader.template].join(' ');
  return (
    texts.split(/\W+/).includes(other.name) ||
    (other.priority ?? 0) > (reader.priority ?? 0) ||
    ((other === main || other.outcome === true) && (texts.includes('outcome') || 'criteria_if_wrong' in reader))
  );
}

/** Leaves out the rewards that are only logged, and charges for KL, which text alone does not have. */
export function forRanking(all: Rewards): Rewards {
  const paid = all.rewards.filter(({ weight, type }) => weight !== 0 && type !== 'kl');
  if (paid.length === 0) return all;
  const main = outcomeOrder(all.rewards)[0]!;
  // Only a plain sum is sure to need nothing of an unpaid reward.
  const needed = new Set(all.mixer.type === 'sum' ? paid : all.rewards.filter(({ type }) => type !== 'kl'));
  for (const reader of needed) for (const other of all.rewards) if (reads(reader, other, main)) needed.add(other);
  const rewards = all.rewards.filter((spec) => needed.has(spec));
  // A baseline moves all of a problem's scores alike, so a lone scorer ranks the same without it.
  const [lone] = rewards;
  if (rewards.length === 1 && lone!.type === 'model') return { ...all, rewards: [{ ...lone!, baseline: undefined }] };
  return { ...all, rewards };
}
