// The keys of a recipe that are not parts. The top level describes the last stage, and `stages` the earlier ones.
import type { Static, TProperties } from '@sinclair/typebox';
import { datasetSchema } from '../data/spec.js';
import { loraSchema, modelSchema } from '../model/spec.js';
import { rolloutSettings } from '../parts/common.js';
import type { ControllerSettings, RolloutSettings } from '../parts/common.js';
import { Choice, Count, NonNegative, OptionalCount, OptionalMap, Options, Type, Whole } from '../parts/options.js';
import type { PartSpec } from '../parts/registry.js';
import type { Seam } from '../parts/seams.js';
import type { EpisodeSettings } from '../parts/shared/episode/settings.js';
import type { RewardSpec } from '../parts/shared/mixture/reward-set.js';
import { updateOptions } from '../parts/shared/preset.js';
import { BYTES_PATTERN } from '../util/bytes.js';
import { changesSchema } from './change-keys.js';
import { evalSchema } from './eval-keys.js';
import { prmKeys, rewardModelKeys } from './scorer-keys.js';
import { trackSchema } from './track-keys.js';
import type { TrackerSpec } from './track-keys.js';

export const NAME_PATTERN = '^[A-Za-z_][A-Za-z0-9_-]*$';

/** A key that holds one part, or a list of parts that merge by name. */
export interface PartSlot {
  seam: Seam;
  list: boolean;
  description: string;
  /** The type of a single part whose recipe names none. */
  defaultType?: string;
}

export const PART_SLOTS = {
  algorithm: {
    seam: 'algorithm',
    list: false,
    defaultType: 'grpo',
    description: 'A preset for the other parts and `updates`; see algorithms.md.',
  },
  sampler: { seam: 'sampler', list: false, defaultType: 'shuffle', description: 'Chooses the problems of each step.' },
  rollout: {
    seam: 'rollout',
    list: false,
    defaultType: 'groups',
    description: 'How completions are generated: the settings, and one rollout step.',
  },
  rollout_steps: {
    seam: 'rollout',
    list: true,
    description: 'More rollout steps, after the one in `rollout`; see sampling.md.',
  },
  environment: {
    seam: 'environment',
    list: false,
    defaultType: 'answer',
    description: 'Makes each rollout an episode, and answers its turns; see agents.md.',
  },
  tools: { seam: 'tool', list: true, description: 'What the policy can call in an episode.' },
  rewards: { seam: 'reward', list: true, description: 'Score each completion.' },
  mixer: { seam: 'mixer', list: false, defaultType: 'sum', description: 'Combines the rewards.' },
  filters: { seam: 'filter', list: true, description: 'Choose the rollouts to learn from.' },
  shapers: { seam: 'shaper', list: true, description: 'Add rewards to the tokens of the rollouts that are kept.' },
  advantage: { seam: 'advantage', list: false, description: 'Turns rewards into advantages.' },
  modifiers: { seam: 'modifier', list: true, description: 'Change the advantages, one after another.' },
  losses: { seam: 'loss', list: true, description: 'Are added up and minimised.' },
  optimizer: { seam: 'optimizer', list: false, defaultType: 'adamw', description: 'Applies the gradient.' },
  controllers: {
    seam: 'controller',
    list: true,
    description: "Change numbers as the stage goes on. They are usually written in a number's place; see mixing.md.",
  },
} satisfies Record<string, PartSlot>;

export const slotOf = (key: string): PartSlot | undefined =>
  Object.hasOwn(PART_SLOTS, key) ? PART_SLOTS[key as keyof typeof PART_SLOTS] : undefined;

type NamedPart = PartSpec & { name: string };
export type ControllerSpec = NamedPart & ControllerSettings;

/** Each part is checked on its own, against its own definition. */
function slot<Spec>(key: keyof typeof PART_SLOTS) {
  // These are listed only so that a misplaced `group` is told where it belongs.
  const shared = key === 'rollout' ? Object.keys(rolloutSettings.properties) : [];
  const properties = Object.fromEntries(shared.map((name) => [name, {}]));
  return Type.Unsafe<Spec>({ type: 'object', properties, default: {}, description: PART_SLOTS[key].description });
}
function slots<Spec>(key: keyof typeof PART_SLOTS, minItems: number) {
  const fallback = minItems === 0 ? { default: [] } : {};
  return Type.Array(Type.Unsafe<Spec>({ type: 'object' }), {
    minItems,
    ...fallback,
    description: PART_SLOTS[key].description,
  });
}

const optionalSlots = (key: keyof typeof PART_SLOTS) =>
  Type.Optional(Type.Array(Type.Unsafe<NamedPart>({ type: 'object' }), { description: PART_SLOTS[key].description }));

function trainSchema<Extra extends TProperties>(steps: number, lr: number, extra: Extra) {
  return Options(
    {
      steps: Count(steps, 'Batches to train on.'),
      epochs: Type.Optional(
        Type.Number({
          exclusiveMinimum: 0,
          description: 'Passes over the usable problems, in place of `steps`. It may be a fraction.',
        }),
      ),
      patience: OptionalCount('Stop after this many evaluations on validation that are no better than the best.'),
      ...extra,
      lr: NonNegative(lr, 'The peak learning rate.'),
      schedule: Choice(['constant', 'cosine', 'linear'], {
        default: 'constant',
        description: 'How the rate falls after the warm-up.',
      }),
      warmup: NonNegative(0, 'Steps over which the rate rises to its peak. Below 1, their share of all steps.'),
      min_lr: NonNegative(0, 'The rate that a falling schedule heads for.'),
      checkpoint_every: Whole(50, 'Steps between checkpoints; 0 saves only at the end.'),
      keep_checkpoints: Count(2, 'How many of the latest checkpoints to keep.'),
      keep_optimizers: OptionalCount("How many of the latest checkpoints keep the optimizer's state; by default 1."),
      precision: Choice(['mixed', 'float32'], {
        default: 'mixed',
        description:
          '`mixed` multiplies matrices in 16 bits where that is faster. On a GPU, activations are bfloat16 too.',
      }),
      memory: Type.Optional(
        Type.String({
          pattern: BYTES_PATTERN,
          examples: ['8GB'],
          description: "The memory budget; by default 80% of the machine's, the container's or the GPU's.",
        }),
      ),
      micro_batch: OptionalCount('Tokens in a forward and backward pass; by default set by `memory`.'),
      recompute: Type.Optional(
        Type.Boolean({
          description: 'Recompute activations in the backward pass; by default only if `memory` needs it.',
        }),
      ),
    },
    { default: {}, description: 'Length, learning rate, checkpoints and memory.' },
  );
}

function stageSchema<Name extends string, Keys extends TProperties>(type: Name, keys: Keys) {
  return Options({
    name: Type.String({
      pattern: NAME_PATTERN,
      examples: ['base'],
      default: type,
      description: 'What later stages call this one.',
    }),
    type: Type.Literal(type, {
      description: 'The kind of stage: `rl` (the default), `sft`, `dpo`, `reward-model` or `prm`.',
    }),
    like: Type.Optional(Type.String({ description: "An earlier stage whose settings lie under this one's own." })),
    seed: Whole(1, "Decides this stage's random numbers.", 2 ** 32),
    model: modelSchema,
    lora: Type.Optional(loraSchema),
    dataset: datasetSchema,
    sampler: slot<PartSpec>('sampler'),
    ...keys,
    losses: slots<NamedPart>('losses', 1),
    optimizer: slot<PartSpec>('optimizer'),
    controllers: slots<ControllerSpec>('controllers', 0),
    eval: evalSchema,
    changes: changesSchema,
    replace: Type.Optional(
      Type.Array(Type.String(), {
        description: 'Keys whose value takes the place of what lies under it instead of merging, such as `[rewards]`.',
      }),
    ),
  });
}

const batchKeys = (items: string) => ({
  batch: Count(16, `${items} in each step.`, 1 << 20),
  max_tokens: Type.Integer({
    minimum: 2,
    default: 2048,
    description: `Longer ${items.toLowerCase()} are left out, and counted.`,
  }),
});

export const STAGE_SCHEMAS = {
  rl: stageSchema('rl', {
    algorithm: slot<PartSpec>('algorithm'),
    rollout: slot<PartSpec & RolloutSettings>('rollout'),
    rollout_steps: optionalSlots('rollout_steps'),
    environment: Type.Optional(
      Type.Unsafe<PartSpec & EpisodeSettings>({ type: 'object', description: PART_SLOTS.environment.description }),
    ),
    tools: optionalSlots('tools'),
    rewards: slots<RewardSpec>('rewards', 1),
    mixer: slot<PartSpec>('mixer'),
    filters: slots<NamedPart>('filters', 0),
    shapers: slots<NamedPart>('shapers', 0),
    advantage: slot<PartSpec>('advantage'),
    modifiers: slots<NamedPart>('modifiers', 0),
    needs: Type.Optional(
      Options(
        {
          binary_outcome: Type.Optional(Type.Boolean({ description: 'The main reward is always 0 or 1.' })),
          unit_outcome: Type.Optional(Type.Boolean({ description: 'The main reward is from 0 to 1.' })),
          all_wrong_groups: Type.Optional(
            Type.Boolean({ description: 'No filter drops groups with no right rollout.' }),
          ),
          unit_rewards: OptionalMap(
            Type.Boolean(),
            "By name, other rewards whose scores, or steps' scores, are from 0 to 1.",
          ),
        },
        { description: 'What a method takes for granted. A run stops as soon as one is seen not to hold.' },
      ),
    ),
    updates: Options(updateOptions(1), { default: {}, description: 'How often each batch is used.' }),
    train: trainSchema(200, 2e-6, {
      token_budget: OptionalCount(
        'End at the step nearest to this many generated tokens, if that comes before `steps`. Schedules then follow the share of it that is spent.',
      ),
    }),
  }),
  sft: stageSchema('sft', {
    given: Type.Optional(
      Type.Array(Type.String({ pattern: '^[\\w-]+$', examples: ['result'] }), {
        description: "Tags whose text in a demonstration is a tool's: it is read, but not learned.",
      }),
    ),
    turns: Type.Optional(
      Choice(['all', 'last'], {
        description: "Which of a conversation's assistant turns are learned. By default, all.",
      }),
    ),
    train: trainSchema(200, 2e-5, batchKeys('Examples')),
  }),
  dpo: stageSchema('dpo', { train: trainSchema(200, 1e-6, batchKeys('Pairs')) }),
  'reward-model': stageSchema('reward-model', { ...rewardModelKeys, train: trainSchema(200, 2e-5, batchKeys('Rows')) }),
  prm: stageSchema('prm', { ...prmKeys, train: trainSchema(200, 2e-5, batchKeys('Rows')) }),
};

/** The lowest layer of the kinds of stage that have no `algorithm`. */
export const STAGE_PRESETS = {
  sft: { losses: [{ type: 'cross-entropy' }] },
  dpo: { losses: [{ type: 'preference' }] },
  'reward-model': { losses: [{ type: 'bradley-terry' }] },
  prm: { losses: [{ type: 'score-label' }] },
};

export const aboutSchema = Options(
  {
    title: Type.String({ description: 'What it is, in a line.' }),
    paper: Type.Optional(Type.String({ description: "The paper's title." })),
    code: Type.Optional(Type.String({ description: "The authors' code." })),
    demo: Type.Optional(Type.String({ description: 'The built-in recipe that shows a method offline.' })),
    needs: Type.Optional(Type.String({ description: 'What a method asks of a recipe, its data or the machine.' })),
    differs: Type.Optional(Type.String({ description: 'What is left out or chosen here.' })),
    fidelity: Type.Optional(Choice(['code', 'paper', 'interpreted'], { description: 'What a method follows.' })),
  },
  { description: 'Describes this file. It has no effect on training.' },
);

/** The keys of a file's top level, besides those of the last stage. */
export const FILE_KEYS = {
  about: aboutSchema,
  extends: { description: 'The recipe that this one changes: a path or a built-in name, or a list of them.' },
  with: { description: 'Methods to lay over this recipe: built-in names or paths.' },
  stages: { description: 'Earlier stages, in the order that they run. Each takes the same keys as the last.' },
  track: trackSchema,
};

export type About = Static<typeof aboutSchema>;
export type RlStage = Static<typeof STAGE_SCHEMAS.rl>;
export type SftStage = Static<typeof STAGE_SCHEMAS.sft>;
export type DpoStage = Static<typeof STAGE_SCHEMAS.dpo>;
export type RewardModelStage = Static<(typeof STAGE_SCHEMAS)['reward-model']>;
export type PrmStage = Static<typeof STAGE_SCHEMAS.prm>;
export type ScorerStage = RewardModelStage | PrmStage;
export type Stage = RlStage | SftStage | DpoStage | ScorerStage;
export type TrainSettings = Stage['train'];

/** Fully resolved: every layer applied, every default filled in and every path absolute. */
export type Recipe = Stage & { stages: Stage[]; track?: TrackerSpec[] };

/** Every stage in the order that they run. */
export function stagesOf(recipe: Recipe): Stage[] {
  const { stages, ...last } = recipe;
  delete last.track;
  return [...stages, last];
}

/** In the order of the loop. `path` is a part's key in the recipe, such as `modifiers.whiten`. */
export const partsOf = (stage: Stage): { seam: Seam; path: string; spec: PartSpec }[] =>
  Object.entries(PART_SLOTS).flatMap(([key, { seam, list }]) => {
    const specs = [(stage as Record<string, unknown>)[key] ?? []].flat() as PartSpec[];
    return specs.map((spec) => ({ seam, path: list ? `${key}.${spec.name}` : key, spec }));
  });

/** A share is rounded up, as in transformers. */
export const warmupSteps = ({ warmup, steps }: Pick<TrainSettings, 'warmup' | 'steps'>): number =>
  warmup < 1 ? Math.ceil(steps * warmup) : warmup;

export const trainsScorer = (stage: Stage): stage is ScorerStage =>
  stage.type === 'reward-model' || stage.type === 'prm';
