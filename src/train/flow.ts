// What each part of a stage reads and writes: its own declaration, or else what is usual for its seam.
import { isModulePath } from '../parts/registry.js';
import type { PartSpec } from '../parts/registry.js';
import type { AdvantageModifier, Part, Reward, Seam, Signal } from '../parts/seams.js';
import { parseRewardFormulas } from '../parts/shared/mixture/formulas.js';
import type { RewardSpec } from '../parts/shared/mixture/formulas.js';
import { rewardsRead } from '../parts/shared/steps/source.js';
import { originOf } from '../recipe/origins.js';
import { partsOf } from '../recipe/schema.js';
import type { Stage } from '../recipe/schema.js';
import type { PartRack } from './trainer.js';

export interface Node {
  seam: Seam;
  /** Its key in the recipe, such as `modifiers.whiten`. */
  path: string;
  /** As in `the modifier "whiten"`. */
  label: string;
  spec: PartSpec;
  part: Part;
  reads: readonly Signal[];
  writes: readonly Signal[];
}

const USUAL_READS: Partial<Record<Seam, Signal[]>> = { advantage: ['reward', 'token-rewards'] };

/** The other seams decide what is trained on, or how. */
const USUAL_WRITES: Partial<Record<Seam, Signal[]>> = {
  environment: ['update', 'checks'],
  reward: ['steps'],
  mixer: ['reward', 'terms'],
  shaper: ['token-rewards'],
  advantage: ['advantages'],
};

function usualReads(seam: Seam, spec: PartSpec, part: Part): Signal[] {
  // A part tells right from wrong by holding the main reward against this option. A deferred reward is told it.
  const outcome = 'success_threshold' in spec || (part as Reward).deferred;
  return [...(USUAL_READS[seam] ?? []), ...(outcome ? (['outcome'] as const) : [])];
}

function usualWrites(seam: Seam, spec: PartSpec, part: Part): Signal[] {
  // A rollout step of the user's that declares nothing may make probes.
  if (seam === 'rollout' && isModulePath(spec.type)) return ['update', 'probes'];
  if (seam !== 'modifier') return USUAL_WRITES[seam] ?? ['update'];
  const hooks = ['keep', 'weigh'] as const;
  return hooks.some((hook) => (part as AdvantageModifier)[hook] !== undefined) ? ['update'] : ['advantages'];
}

/** What each reward's `formula` and `when` read. A name such as `process.min` sums up a reward's steps. */
async function formulaReads(specs: readonly RewardSpec[]): Promise<Map<PartSpec, Signal[]>> {
  const names = specs.map(({ name }) => name);
  const parsed = await parseRewardFormulas(specs, originOf);
  return new Map(
    parsed.map(({ formula, when }, at) => [
      specs[at]!,
      rewardsRead([...(formula?.names ?? []), ...(when?.names ?? [])], names),
    ]),
  );
}

/** The seams whose parts are handed scored rollouts. */
const SEES_SCORES: Seam[] = ['sampler', 'rollout', 'mixer', 'filter', 'shaper', 'advantage', 'modifier', 'loss'];

/** In the order of the loop. */
export async function nodesOf(stage: Stage, rack: PartRack): Promise<Node[]> {
  const byFormula = await formulaReads(stage.type === 'rl' ? stage.rewards : []);
  return partsOf(stage).flatMap(({ seam, path, spec }) => {
    const part = rack.find(seam, spec);
    if (!part) return [];
    const isUnknown = isModulePath(spec.type) && SEES_SCORES.includes(seam);
    const reads = part.reads ?? (isUnknown ? ['everything' as const] : usualReads(seam, spec, part));
    return {
      seam,
      path,
      label: `the ${seam} "${spec.name ?? spec.type}"`,
      spec,
      part,
      reads: [...reads, ...(byFormula.get(spec) ?? [])],
      writes: part.writes ?? usualWrites(seam, spec, part),
    };
  });
}
