// Holds the rewards to what a stage takes for granted: in its `needs`, and in the defaults that tell right from wrong.
import { outcomeOrder } from '../parts/shared/mixture/formulas.js';
import type { RewardSpec } from '../parts/shared/mixture/formulas.js';
import { scoresRow } from '../parts/shared/mixture/shape.js';
import type { ScoredRollout } from '../parts/seams.js';
import { originOf, placeAt } from '../recipe/origins.js';
import type { Origin } from '../recipe/origins.js';
import type { RlStage } from '../recipe/schema.js';
import { UserError } from '../util/errors.js';
import { greatest, least } from '../util/numbers.js';
import type { Node } from './flow.js';

const isUnit = (value: number): boolean => value >= 0 && value <= 1;
const UNIT = { words: 'is from 0 to 1', holds: isUnit };
const BINARY = { words: 'is 0 or 1', holds: (value: number) => value === 0 || value === 1 };

/** `keys` lead to it in `needs`. Without a `reward`, it is of the main one. */
type Need = typeof UNIT & { keys: string[]; reward?: string };

function needsOf({ needs = {} }: RlStage): Need[] {
  const named = Object.entries(needs.unit_rewards ?? {}).flatMap(([reward, isOn]) => (isOn ? reward : []));
  return [
    ...(needs.binary_outcome ? [{ ...BINARY, keys: ['binary_outcome'] }] : []),
    ...(needs.unit_outcome ? [{ ...UNIT, keys: ['unit_outcome'] }] : []),
    ...named.map((reward) => ({ ...UNIT, keys: ['unit_rewards', reward], reward })),
  ];
}

function refuse(stage: RlStage, { words, keys, reward }: Need, name: string, evidence: string): never {
  const origin = placeAt(stage, ['needs', ...keys]);
  const subject = origin?.method ? `the method "${origin.method}"` : 'this stage';
  const remedy = reward
    ? 'Rescale it where it is computed'
    : `Its own \`formula\` changes only what it pays. Mark another with \`outcome: true\`, which may be made from it, as ` +
      `in {type: formula, name: solved, formula: ${name} >= <the score of a right completion>, outcome: true, weight: 0}`;
  throw new UserError(
    `${subject} needs a ${reward ? '' : 'main '}reward that ${words}, but "${name}" ${evidence}. ${remedy}. ` +
      `Or train on it as it is: --set needs.${keys.join('.')}=false`,
    origin,
  );
}

/** A default that tells right from wrong by the main reward. `path` is the key that sets another. */
interface Cut {
  label: string;
  path: string;
  words: string;
  passes(value: number): boolean;
  origin?: Origin;
}

function cutsOf(nodes: readonly Node[], main: RewardSpec): Cut[] {
  const cuts = nodes.flatMap(({ label, path, spec, reads }): Cut[] => {
    const [at, given] = [spec.success_threshold, originOf(spec, 'success_threshold')];
    if (typeof at !== 'number' || !reads.includes('outcome') || (given && !given.method)) return [];
    const passes = (value: number): boolean => value >= at;
    return [
      { label, path: `${path}.success_threshold`, words: `from ${at} up`, passes, origin: originOf(spec, 'type') },
    ];
  });
  const origin = originOf(main, 'priority');
  if (!origin?.method || main.threshold !== undefined) return cuts;
  const [label, path] = [`the method "${origin.method}"`, `rewards.${main.name}.threshold`];
  return [...cuts, { label, path, words: 'above 0', passes: (value) => value > 0, origin }];
}

function refuseCut({ label, path, words, origin }: Cut, name: string, evidence: string): never {
  throw new UserError(
    `${label} takes a main reward ${words} for right, but "${name}" ${evidence}, all on one side of that. ` +
      `Say where right begins: --set ${path}=<score>`,
    origin,
  );
}

/** Before training, by what the rewards say of themselves. */
export function checkDeclaredRanges(stage: RlStage, nodes: readonly Node[], mains: readonly Node[]): void {
  for (const node of nodes) {
    const { range } = node.part;
    if (node.seam !== 'reward' || !range) continue;
    const spec = node.spec as RewardSpec;
    const evidence = `scores from ${range[0]} to ${range[1]}`;
    for (const need of needsOf(stage).filter(({ reward }) => (reward ? reward === spec.name : mains.includes(node)))) {
      if (!range.every(isUnit)) refuse(stage, need, spec.name, evidence);
      if (!need.holds(0.5)) refuse(stage, need, spec.name, 'gives partial credit');
    }
    for (const cut of mains.includes(node) ? cutsOf(nodes, spec) : [])
      if (cut.passes(range[0]) === cut.passes(range[1])) refuseCut(cut, spec.name, evidence);
  }
}

/** At each step, by the scores that they gave. Noise is the recipe's own choice, so those are taken before it. */
export function watchRanges(stage: RlStage, nodes: readonly Node[]) {
  const [order, needs] = [outcomeOrder(stage.rewards), needsOf(stage)];
  const isBounded = (main: RewardSpec) => nodes.find(({ spec }) => spec === main)?.part.range?.every(Number.isFinite);
  /** For each main reward, the cuts that its scores have yet to fall on both sides of, and the span of those scores. */
  const unproven = new Map(
    order.map((main) => [main, { cuts: isBounded(main) ? [] : cutsOf(nodes, main), span: [] as number[] }]),
  );
  return (rollouts: readonly ScoredRollout[], step: number): void => {
    const mains = rollouts.map((rollout) => order.find((spec) => scoresRow(spec, rollout)));
    for (const need of needs) {
      rollouts.forEach(({ scores }, at) => {
        const name = need.reward ?? mains[at]?.name ?? '';
        const score = scores[name];
        for (const { value } of (need.reward && score?.steps) || (score ? [score] : []))
          if (value !== null && !need.holds(value)) refuse(stage, need, name, `gave ${value} at step ${step}`);
      });
    }
    for (const [main, seen] of unproven) {
      const given = rollouts.flatMap(({ scores }, at) => (mains[at] === main ? (scores[main.name]!.value ?? []) : []));
      if (seen.cuts.length === 0 || given.length === 0) continue;
      const values = [...seen.span, ...given];
      const [low, high] = [least(values), greatest(values)];
      seen.span = [low, high];
      seen.cuts = seen.cuts.filter((cut) => cut.passes(low) === cut.passes(high));
      // Scores within 0 to 1 that never reach the cut are only wrong so far.
      if (seen.cuts[0] && low < high && !seen.span.every(isUnit))
        refuseCut(seen.cuts[0], main.name, `gave from ${low} to ${high} by step ${step}`);
    }
  };
}
