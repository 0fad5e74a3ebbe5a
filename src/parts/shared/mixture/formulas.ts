// The formulas and conditions of a list of rewards, and the names that they may read.
import { atPlace, UserError } from '../../../util/errors.js';
import type { Place } from '../../../util/errors.js';
import { parseFormula } from '../../../util/formula.js';
import type { Formula, FormulaValue } from '../../../util/formula.js';
import { mean } from '../../../util/numbers.js';
import { progressOf } from '../progress.js';
import { EPISODE_FACTS, KEYED_FACT } from '../episode/counts.js';
import type { PartSpec } from '../../registry.js';
import { sizeOf } from '../rewards/size.js';
import type { Completion, RewardContext } from '../../scores.js';
import { summaryNames } from '../steps/summaries.js';
import { ownValues } from '../batch/response-mask.js';
import type { RewardSettings } from './settings.js';

export type RewardSpec = PartSpec & RewardSettings & { name: string };

export interface RewardFormulas {
  formula?: Formula;
  when?: Formula;
}

const ownMean = (values: readonly number[] | undefined, completion: Completion & { written?: Uint8Array }) =>
  values?.length ? mean(ownValues(values, completion)) : null;

/** What a formula knows of a rollout besides its scores. A reward of the same name hides one. */
export const FACTS = new Map<string, (completion: Completion, context: RewardContext) => FormulaValue>([
  ['tokens', (completion) => sizeOf(completion, 'tokens').count],
  ['truncated', ({ finish }) => Number(finish === 'length')],
  ['mean_logprob', (completion) => ownMean(completion.logProbs, completion)],
  ['mean_entropy', (completion) => ownMean(completion.entropies, completion)],
  ['dataset', ({ problem }) => problem.dataset ?? null],
  ['max_tokens', (_, { maxTokens }) => maxTokens ?? null],
  ['step', (_, { step }) => step],
  ['progress', (_, { step, totalSteps }) => progressOf(step, totalSteps)],
  ...EPISODE_FACTS,
]);

export const COLUMN_PREFIX = 'row.';

/** A reward of this type has no score but its formula's. */
export const isDerived = ({ type }: RewardSpec): boolean => type === 'formula';

/** Those that may stand for `outcome`, in order of preference. The first that scores a row is that row's. */
export const outcomeOrder = (specs: readonly RewardSpec[]): RewardSpec[] =>
  specs.toSorted((a, b) => Number(b.outcome ?? false) - Number(a.outcome ?? false));

function parseOwn(text: string, spec: RewardSpec, specs: readonly RewardSpec[], defines: boolean): Formula {
  const columns = text.match(/\brow\.[\w.]+/g) ?? [];
  const keyed = text.match(KEYED_FACT) ?? [];
  const own = [...Object.keys(spec.constants ?? {}), ...(defines ? [] : ['score'])];
  const summaries = specs.flatMap(({ name }) => summaryNames(name)).filter((name) => text.includes(name));
  const formula = parseFormula(
    text,
    [...own, 'outcome', ...specs.map(({ name }) => name), ...FACTS.keys(), ...columns, ...keyed, ...summaries],
    true,
  );
  const unready = defines ? specs.slice(specs.indexOf(spec)).filter(isDerived) : [];
  const early = formula.names.find(
    (name) =>
      !own.includes(name) &&
      unready.some((other) => name === other.name || (name === 'outcome' && other === outcomeOrder(specs)[0])),
  );
  if (early)
    throw new UserError(`"${text}" reads ${early}, which a formula defines only here or further down the list.`);
  return formula;
}

/** Checks what no one reward can, such as the names that it reads. */
export async function parseRewardFormulas(
  specs: readonly RewardSpec[],
  placeOf: (spec: RewardSpec, key: string) => Place | undefined,
): Promise<RewardFormulas[]> {
  const marked = specs.filter(({ outcome }) => outcome);
  if (marked.length > 1 && marked.some(({ datasets }) => !datasets))
    throw new UserError(
      'only one reward can be marked as the outcome, or one for each dataset.',
      placeOf(marked[1]!, 'outcome'),
    );
  const parsed: RewardFormulas[] = [];
  for (const spec of specs) {
    if (isDerived(spec) && spec.formula === undefined)
      throw new UserError('a reward of the type "formula" needs the key "formula".', placeOf(spec, 'type'));
    if ((spec.clip?.min ?? -Infinity) > (spec.clip?.max ?? Infinity))
      throw new UserError('clip.min is above clip.max.', placeOf(spec, 'clip'));
    const parse = (key: 'formula' | 'when'): Promise<Formula | undefined> =>
      atPlace(placeOf(spec, key), () =>
        spec[key] === undefined ? undefined : parseOwn(spec[key], spec, specs, key === 'formula' && isDerived(spec)),
      );
    parsed.push({ formula: await parse('formula'), when: await parse('when') });
  }
  return parsed;
}
