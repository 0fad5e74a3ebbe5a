// What a schema cannot say of `dataset`, and of the rewards that name its parts.
import type { DatasetSpec } from '../data/spec.js';
import type { RewardSpec } from '../parts/shared/mixture/reward-set.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { originOf } from './origins.js';
import { NAME_PATTERN } from './schema.js';

export function checkDataset(dataset: DatasetSpec, place: Place | undefined): void {
  const { mix, source } = dataset;
  for (const spec of [dataset, ...Object.values(mix ?? {})]) {
    // YAML reads an unquoted {question} as a map whose one key has no value.
    if (isRecord(spec.template) && Object.keys(spec.template).length === 0)
      throw new UserError('a template that begins with a brace needs quotes around it.', originOf(spec, 'template'));
  }
  if (!mix) {
    if (source === undefined) throw new UserError('dataset needs the key "source", or else "mix".', place);
    return;
  }
  const stray = Object.keys(dataset).find((key) => key !== 'mix');
  if (stray) {
    throw new UserError(
      `dataset.${stray} cannot stand beside dataset.mix. Each part has its own: dataset.mix.<name>.${stray}.`,
      originOf(dataset, stray),
    );
  }
  const unfit = Object.keys(mix).find((name) => !new RegExp(NAME_PATTERN).test(name));
  if (unfit !== undefined)
    throw new UserError(`a part cannot be named "${unfit}"; write it like my-data.`, originOf(mix, unfit));
  if (!Object.values(mix).some(({ weight }) => weight > 0))
    throw new UserError('dataset.mix needs a part with a weight above 0.', originOf(dataset, 'mix'));
}

export function checkRewardDatasets(rewards: readonly RewardSpec[], dataset: DatasetSpec | undefined): void {
  const names = Object.keys(dataset?.mix ?? {});
  for (const reward of rewards) {
    const unknown = reward.datasets?.find((name) => !names.includes(name));
    if (unknown === undefined) continue;
    const problem =
      names.length === 0
        ? 'but there is no dataset.mix for it to be a part of.'
        : `which is no part of dataset.mix.${suggest(unknown, names)}`;
    throw new UserError(`rewards.${reward.name}.datasets names "${unknown}", ${problem}`, originOf(reward, 'datasets'));
  }
}

export function requireEveryPartScored(rewards: readonly RewardSpec[], { mix = {} }: DatasetSpec): void {
  for (const [name, { weight }] of Object.entries(mix)) {
    if (weight > 0 && rewards.every(({ datasets }) => datasets && !datasets.includes(name)))
      throw new UserError(`no reward scores the part "${name}". Add it to a reward's datasets.`, originOf(mix, name));
  }
}
