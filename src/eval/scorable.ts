// Which benches a recipe's own rewards score, and in what form. The score must mean the same at every step and in any batch.
import { isAbsolute } from 'node:path';
import { ownBenchName } from '../data/asking.js';
import { sourcesOf } from '../data/spec.js';
import type { Bench } from '../data/types.js';
import { findPart } from '../parts/registry.js';
import { outcomeOrder } from '../parts/shared/mixture/formulas.js';
import type { RewardSpec } from '../parts/shared/mixture/formulas.js';
import type { Stage } from '../recipe/schema.js';
import { UserError } from '../util/errors.js';

export type Scorable = Pick<Bench, 'name' | 'checker'>;

/** Undefined for a reward that only training can give. Normalised scores would have the same mean at every step. */
export async function heldOutForm({ normalize, ...spec }: RewardSpec): Promise<RewardSpec | undefined> {
  const { onHeldOut = () => ({}) } = await findPart('reward', spec.type);
  const changes = onHeldOut && onHeldOut(spec);
  return changes ? { ...spec, noise: undefined, ...(normalize && { clip: undefined }), ...changes } : undefined;
}

/** The part of a mix that a bench is held out from. */
export const partOf = ({ dataset: { mix = {} } }: Stage, bench: string): string | undefined =>
  Object.keys(mix).find((part) => [`${part}:validation`, `${part}:test`].includes(bench));

const taskName = (bench: string): string => bench.replace(/(@\d+(-\d+)?)?(:(validation|test))?$/, '');

/** Its own held-out problems and the files that it names, and any bench where only rewards can give the result asked for. */
export function isScoredBy(stage: Stage | undefined, { name, checker }: Scorable): boolean {
  if (stage?.type !== 'rl') return false;
  if (checker === 'none' || partOf(stage, name) !== undefined) return true;
  if (isAbsolute(name) && (stage.eval.metric === 'reward' || stage.eval.bench.includes(name))) return true;
  return sourcesOf(stage.dataset).some((spec) =>
    [spec.source, ownBenchName(spec.source, spec, 'test')].map(taskName).includes(taskName(name)),
  );
}

/** Why the mixture of a stage's rewards cannot score a bench, or undefined if it can. */
export async function whyUnscored(stage: Stage | undefined, bench: string): Promise<string | undefined> {
  if (stage?.type !== 'rl') return stage ? `${stage.type} has no rewards` : 'there is no --recipe with rewards';
  const part = partOf(stage, bench);
  const main = outcomeOrder(stage.rewards).find(({ datasets }) => !part || !datasets || datasets.includes(part));
  if (!main) return 'no reward scores it';
  return (await heldOutForm(main)) ? undefined : `the main reward, "${main.name}", has a meaning only in training`;
}

export async function requireScorable({ name, checker }: Scorable, stage: Stage | undefined): Promise<void> {
  const why = checker === 'none' || stage?.eval.metric === 'reward' ? await whyUnscored(stage, name) : undefined;
  if (why === undefined) return;
  if (checker !== 'none') throw new UserError(`eval.metric is reward, but ${why}.`);
  throw new UserError(
    `a bench needs answers to check completions against, or rewards to score them. ${name} has no answers, and ${why}. ` +
      'Name a column "answer", or set dataset.fields.answer in the recipe. If an environment decides success, set dataset.checker to environment.',
  );
}
