// What the kinds of stage have in common: their parts, and the one call that the loop makes.
import type { Problem, ProblemList } from '../data/types.js';
import type { MomentBits } from '../device/optimizer.js';
import { refreshPart } from '../parts/live.js';
import { createPart } from '../parts/registry.js';
import type { CreationContext, PartSpec } from '../parts/registry.js';
import type {
  Learner,
  Lesson,
  LossContext,
  Optimizer,
  Part,
  Seam,
  Seams,
  Setting,
  StepContext,
} from '../parts/seams.js';
import { originOf } from '../recipe/origins.js';
import type { Experience } from '../store/steps.js';
import { atPlace, UserError } from '../util/errors.js';
import { copyUnsealed } from '../util/sealed.js';

export interface StepOutcome {
  metrics: Record<string, number>;
  experience?: Experience;
  /** The problems of a step that samples no rollouts. */
  picked?: readonly Problem[];
}

export interface Trainer {
  /** May throw Interrupted, but only before it has changed any weights. */
  step(problems: ProblemList, lr: number, context: StepContext): Promise<StepOutcome>;
}

const keyOf = (seam: Seam, { name }: PartSpec): string => (name === undefined ? seam : `${seam}.${name}`);

/** A stage's parts by their place in the recipe, which is the key that their state is saved under. */
export class PartRack {
  private readonly parts: Record<string, Part> = {};
  private readonly specs = new Map<Part, PartSpec>();
  /** What `preflight` was given. */
  setting!: Setting;

  constructor(readonly context: CreationContext & { steered: Set<object> }) {}

  async create<S extends Seam>(seam: S, spec: PartSpec): Promise<Seams[S]> {
    const part = await atPlace(originOf(spec, 'type'), () => createPart(seam, spec, this.context));
    this.add({ [keyOf(seam, spec)]: part });
    this.specs.set(part, spec);
    return part;
  }

  async createAll<S extends Seam>(seam: S, specs: readonly PartSpec[]): Promise<Seams[S][]> {
    const parts: Seams[S][] = [];
    for (const spec of specs) parts.push(await this.create(seam, spec));
    return parts;
  }

  find(seam: Seam, spec: PartSpec): Part | undefined {
    return this.parts[keyOf(seam, spec)];
  }

  add(parts: Record<string, Part>): void {
    Object.assign(this.parts, parts);
  }

  /** The frozen models that the parts will ask for. */
  get models(): string[] {
    return [...new Set(Object.values(this.parts).flatMap(({ models = [] }) => models))];
  }

  get momentBits(): MomentBits {
    return (this.parts.optimizer as Optimizer | undefined)?.bits === 8 ? 8 : 32;
  }

  get traits(): NonNullable<Setting['parts']> {
    return Object.entries(this.parts).flatMap(([key, { traits }]) =>
      traits ? { name: key.split('.').at(-1)!, traits } : [],
    );
  }

  /** The most completions to one prompt that any part holds at once. Each rollout step adds to what those before it made. */
  mostReplies(group: number): number {
    return Object.entries(this.parts).reduce(
      (most, [key, part]) => Math.max(most, part.mostReplies?.(key.startsWith('rollout.') ? most : group) ?? 0),
      group,
    );
  }

  get learners(): Map<string, Learner> {
    return new Map(Object.values(this.parts).flatMap(({ learners = {} }) => Object.entries(learners)));
  }

  async preflight(setting: Setting): Promise<void> {
    this.setting = setting;
    for (const [key, part] of Object.entries(this.parts)) {
      const spec = this.specs.get(part);
      if (setting.episodes && part.singleTurn) {
        const problem = 'works on completions of one turn, so it cannot go with an environment or tools.';
        throw new UserError(
          `the part "${spec?.name ?? spec?.type ?? key.split('.').at(-1)}" ${problem}`,
          spec && originOf(spec, 'type'),
        );
      }
      await atPlace(spec && originOf(spec, 'type'), () => part.preflight?.(setting));
    }
  }

  /** Brings the parts up to date with the numbers that controllers have set. */
  async refresh(): Promise<void> {
    for (const part of Object.values(this.parts)) await refreshPart(part);
  }

  async learn(lesson: Lesson, context: LossContext): Promise<void> {
    for (const part of Object.values(this.parts)) await part.learn?.(lesson, context);
  }

  /** The states as they are now, for a later checkpoint. */
  snapshot(): Record<string, unknown> {
    const states = Object.entries(this.parts).map(([key, { state }]) => [key, state]);
    return copyUnsealed(Object.fromEntries(states)) as Record<string, unknown>;
  }

  restore(states: Record<string, unknown>): void {
    for (const [key, part] of Object.entries(this.parts)) if (key in states) part.state = states[key];
  }

  async close(): Promise<void> {
    for (const part of Object.values(this.parts)) await part.close?.();
  }
}
