// The control runs of a recipe: the same training, with nothing in it that knows a right answer from a wrong one.
import type { PartSpec } from '../parts/registry.js';
import { ROUND_MODEL } from '../parts/shared/round.js';
import { UserError } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { isSameStage } from './differences.js';
import { loadRecipe } from './load.js';
import type { LoadedRecipe, RecipeRequest } from './load.js';
import type { ControllerSpec, Recipe, RlStage } from './schema.js';

export const CONTROL_KINDS = ['random', 'format'] as const;
export type ControlKind = (typeof CONTROL_KINDS)[number];

export const controlGroup = (group: string, kind: ControlKind): string => `${group}-control-${kind}`;

/** Gives the part as a control may have it, or undefined if no setting makes it blind. */
type Blinding = (part: PartSpec) => PartSpec | undefined;

const asTheyAre = (...types: string[]): Record<string, Blinding> =>
  Object.fromEntries(types.map((type) => [type, (part: PartSpec) => part]));

/**
 * The parts that learn of a reply only through its rewards. Any other might read the checker, the gold answer, a
 * reference solution or a better model, so a part that is not listed here is left out.
 */
const BLIND = {
  sampler: asTheyAre('shuffle', 'paraphrases', 'predictive', 'curriculum', 'mixed-outcomes', 'rare-outcomes'),
  rollout: {
    ...asTheyAre('budgeted', 'until-solved', 'forgetting', 'tree', 'midway', 'purified'),
    groups: (part) => (part.reference ? { ...part, reference: undefined } : part),
  },
  filters: {
    ...asTheyAre('finished', 'stratified', 'audit', 'reuse', 'best'),
    varied: (part) => (part.by === 'accuracy' ? { ...part, by: 'outcome' } : part),
  },
  shapers: asTheyAre('kl', 'novel-successes'),
  advantage: {
    ...asTheyAre('returns', 'gae', 'subtree'),
    // A control has one reward.
    group: (part) => (part.synergy === undefined ? part : { ...part, synergy: undefined }),
  },
  modifiers: {
    ...asTheyAre('whiten', 'zero-outliers', 'by-sign', 'pairs', 'token-credit', 'effective-rank'),
    ...asTheyAre('replay', 'prune-negatives', 'short-first', 'paths', 'rehearse'),
  },
  losses: {
    ...asTheyAre('clipped-weight', 'soft-clipped', 'geometric', 'kl', 'entropy', 'classifier', 'cross-entropy'),
    // An earlier stage may be a better model. Bars on rewards are on the recipe's scale, which a control may never reach.
    preference: (part) => ({
      ...part,
      reference: part.reference === ROUND_MODEL ? ROUND_MODEL : undefined,
      all_pairs: part.all_pairs ? { gap: 0 } : undefined,
    }),
    clipped: (part) => (part.widen ? { ...part, widen: { ...part.widen, pass_rate: 0, reward: undefined } } : part),
    distillation(part) {
      const teachesItself = ['average', 'policy', 'reference'].includes(part.teacher as string);
      return teachesItself && part.solution === 'sibling' ? { ...part, feedback: undefined } : undefined;
    },
  },
} satisfies Record<string, Record<string, Blinding>>;

const BLIND_METRICS = ['kl', 'entropy', 'length', 'truncated', 'clipped', 'grad_norm'];
const REGULARISERS = ['kl', 'entropy'];

function blind(slot: keyof typeof BLIND, part: PartSpec): PartSpec | undefined {
  const known: Record<string, Blinding> = BLIND[slot];
  return Object.hasOwn(known, part.type) ? known[part.type]!(part) : undefined;
}

function blindController(controller: ControllerSpec, isKept: (path: string) => boolean): ControllerSpec[] {
  const { type, metric, sets } = controller;
  const readsBlindly = ['lagrange', 'bandit'].includes(type) && BLIND_METRICS.includes(metric as string);
  const left = sets.filter((path) => isKept(path) && !path.endsWith('.widen.pass_rate'));
  return (type === 'schedule' || readsBlindly) && left.length > 0 ? [{ ...controller, sets: left }] : [];
}

/** The keys of the last stage that a control sets. */
function controlKeys(stage: RlStage, kind: ControlKind): Record<string, unknown> {
  const [filters, shapers, modifiers, losses] = (['filters', 'shapers', 'modifiers', 'losses'] as const).map((slot) =>
    stage[slot].flatMap((part) => blind(slot, part) ?? []),
  );
  const { prompts, group, retries, max_tokens, max_prompt_tokens, temperature, top_k, top_p } = stage.rollout;
  const sampling = { prompts, group, retries, max_tokens, max_prompt_tokens, temperature, top_k, top_p };
  const parts = {
    sampler: blind('sampler', stage.sampler) ?? { type: 'shuffle' },
    rollout: blind('rollout', stage.rollout) ?? { type: 'groups', ...sampling },
    filters,
    shapers,
    advantage: blind('advantage', stage.advantage) ?? { type: group > 1 ? 'group' : 'returns' },
    modifiers,
    losses,
  };
  const isKept = (path: string): boolean => {
    const [slot = '', key = ''] = path.split('.');
    if (!Object.hasOwn(parts, slot)) return slot !== 'rewards' && slot !== 'mixer';
    const [now, before] = [parts[slot as keyof typeof parts]!, stage[slot as keyof typeof parts]];
    if (Array.isArray(now)) return now.some(({ name }) => name === key);
    return now === before || (slot === 'rollout' && key in sampling);
  };
  const controllers = stage.controllers.flatMap((controller) => blindController(controller, isKept));
  const learns = losses!.some(({ type }) => !REGULARISERS.includes(type));
  const style = kind === 'format' ? stage.rewards.find(({ type }) => type === 'format')?.style : undefined;
  return {
    ...parts,
    losses: learns ? losses : [{ type: 'clipped', name: 'policy' }, ...losses!],
    rewards: [{ type: kind, style }],
    mixer: { type: 'sum' },
    controllers,
    // These are set too, since they may hold controllers as they were written.
    algorithm: stage.algorithm,
    updates: stage.updates,
    optimizer: stage.optimizer,
    train: stage.train,
  };
}

/** The control of `recipe`, which is what `request` resolves to. */
export async function loadControl(
  request: RecipeRequest,
  recipe: Recipe,
  kind: ControlKind,
): Promise<{ request: RecipeRequest; loaded: LoadedRecipe }> {
  if (recipe.type !== 'rl')
    throw new UserError(
      `--controls replaces rewards, and the last stage of ${request.recipe} (${recipe.type}) has none.`,
    );
  const load = async (keys: Record<string, unknown>) => {
    const overrides = Object.entries(keys).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const changed = { ...request, set: [...(request.set ?? []), ...overrides] };
    return { request: changed, loaded: { ...(await loadRecipe(changed)), warnings: [] } };
  };
  const keys = controlKeys(recipe, kind);
  const control = await load(keys);
  // A preset's side rewards outlive any list. All else that it supplies is spelt out by now, so a plain one will do.
  const hasSideRewards = (control.loaded.recipe as RlStage).rewards.length > 1;
  return hasSideRewards ? load({ ...keys, algorithm: { type: 'grpo' } }) : control;
}

/** Whether a stored recipe is blind, and trains the same model on the same data as `original`, at the same rate. */
export function isControlOf(candidate: Recipe, original: Recipe, kind: ControlKind): boolean {
  if (candidate.type !== 'rl' || candidate.rewards.length > 1 || candidate.rewards[0]!.type !== kind) return false;
  const same = (a: unknown, b: unknown): boolean => canonicalJson(a ?? null) === canonicalJson(b ?? null);
  const blinded = controlKeys(candidate, kind);
  return (
    ([...Object.keys(BLIND), 'controllers'] as (keyof RlStage)[]).every((key) => same(candidate[key], blinded[key])) &&
    (['model', 'lora', 'dataset', 'train'] as const).every((key) => same(candidate[key], original[key])) &&
    candidate.stages.every((stage) => original.stages.some((other) => isSameStage(stage, other)))
  );
}
