// Which rows a deferred reward is asked about, once the other rewards' scores are in.
import type { Completion, DetailedScore, RewardContext } from '../../scores.js';
import { isDerived, outcomeOrder } from './formulas.js';
import { Shaping } from './shape.js';
import type { Member } from './shape.js';

/**
 * `isShut` holds where a reward's gates are shut whatever the deferred rewards will say. `known` holds the scores of
 * the rest.
 */
export function lookAhead(
  members: readonly Member[],
  known: ReadonlyMap<string, DetailedScore[]>,
  completions: readonly Completion[],
  context: RewardContext,
  seed: number,
): { outcomes: Map<Completion, number | null>; isShut: (member: Member, row: number) => boolean } {
  const specs = members.map(({ spec }) => spec);
  const soFar = new Map(
    specs.map(({ name }) => [name, [...(known.get(name) ?? completions.map(() => ({ value: null })))]]),
  );
  const shaping = new Shaping(members, soFar, completions, context, seed);
  const components = shaping.components();

  // A formula can turn a score that is yet to come into a number, as `default(quality, 0)` does.
  const unsettled = new Set(['score']);
  const readsUnsettled = (names: readonly string[] = []): boolean =>
    names.some((name) => unsettled.has(name.split('.')[0]!) || unsettled.has(name));
  const unsettle = ({ spec }: Member): void => {
    unsettled.add(spec.name);
    if (spec.outcome || spec === outcomeOrder(specs)[0]) unsettled.add('outcome');
  };
  members.filter(({ spec }) => !known.has(spec.name)).forEach(unsettle);
  for (const member of members) if (isDerived(member.spec) && readsUnsettled(member.formula?.names)) unsettle(member);

  const isSettled = ({ spec, when }: Member): boolean => {
    const gates = specs.filter(({ priority = 0 }) => priority > (spec.priority ?? 0)).map(({ name }) => name);
    return !readsUnsettled([...(when?.names ?? []), ...gates]);
  };
  return {
    outcomes: new Map(completions.map((completion, row) => [completion, shaping.outcomeAt(row)])),
    isShut: (member, row) => components[members.indexOf(member)]!.open[row] === false && isSettled(member),
  };
}
