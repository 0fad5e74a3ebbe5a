import { groupBy, range } from '../../../util/collections.js';
import { atPlace, UserError } from '../../../util/errors.js';
import type { Place } from '../../../util/errors.js';
import { mean } from '../../../util/numbers.js';
import { hideSecrets, secretMask } from '../../../util/secrets.js';
import { createPart } from '../../registry.js';
import type { CreationContext, PartSpec } from '../../registry.js';
import type { Completion, DetailedScore, RewardContext, Score } from '../../scores.js';
import type { Mixer, Mixture, Part, Reward, Scored } from '../../seams.js';
import { lookAhead } from './deferred.js';
import { isDerived, outcomeOrder, parseRewardFormulas } from './formulas.js';
import type { RewardSpec } from './formulas.js';
import { settleMissing, spoiledBy, TaskSharing } from './missing.js';
import { scoresRow, Shaping } from './shape.js';
import type { Member } from './shape.js';

export type { RewardSpec };
export type Rewarded = Mixture & Scored;

/** To the mixer, a score behind a shut gate, which pays 0. On record it is skipped, and so not counted as missing. */
const UNASKED: DetailedScore = { value: null, reason: 'not asked, since it could not be paid' };

function detailed(score: Score | undefined): DetailedScore {
  const full = typeof score === 'object' && score !== null ? score : { value: score ?? null };
  const numbers = [full.value, ...(full.perToken ?? []), ...(full.steps ?? []).map(({ value }) => value ?? 0)];
  if (full.value === null || numbers.every(Number.isFinite)) return full;
  return { value: null, reason: `not a finite number: ${String(full.value)}` };
}

/** A copy with another text is another completion. */
const knownScore = ({ known, text }: Completion, name: string): DetailedScore | undefined =>
  known?.text === text && Object.hasOwn(known.scores, name) ? known.scores[name] : undefined;

async function rawScores(
  spec: RewardSpec,
  reward: Reward,
  completions: readonly Completion[],
  context: RewardContext,
): Promise<DetailedScore[]> {
  const own = range(completions.length).filter((index) => scoresRow(spec, completions[index]!));
  const scores: unknown =
    own.length === 0
      ? []
      : await reward.score(
          own.map((index) => completions[index]!),
          context,
        );
  if (!Array.isArray(scores) || scores.length !== own.length) {
    const returned = Array.isArray(scores) ? `${scores.length} scores` : 'no list';
    throw new UserError(`the reward "${spec.name}" returned ${returned} for ${own.length} completions.`);
  }
  const all = completions.map((): DetailedScore => ({ value: null, skipped: true }));
  const mask = secretMask();
  own.forEach((index, at) => {
    const score = detailed(scores[at] as Score);
    // A reason is stored, and some methods show it to the policy.
    const reason = typeof score.reason === 'string' && hideSecrets(score.reason, completions[index]!.text, mask);
    all[index] = reason ? { ...score, reason } : score;
  });
  return all;
}

function logMetrics(raw: ReadonlyMap<string, DetailedScore[]>, context: RewardContext): void {
  for (const [name, scores] of raw) {
    const numbers = scores.flatMap(({ metrics = {} }) => Object.entries(metrics));
    for (const [key, own] of groupBy(numbers, ([key]) => key))
      context.log?.(`${name}/${key}`, mean(own.map(([, value]) => value)));
  }
}

/** A recipe's rewards and their mixer, as training and `rlr score` both use them. */
export class RewardSet {
  private readonly members: (Member & { reward: Reward })[] = [];
  private readonly sharing = new TaskSharing();

  private constructor(
    private readonly mixer: Mixer,
    private readonly seed: number,
    /** The mixer's `missing: zero`. */
    private readonly missingIsZero: boolean,
  ) {}

  /** The specs' common keys are read at each batch. `placeOf` says where in the recipe a spec was written. */
  static async open(
    specs: readonly RewardSpec[],
    mixer: PartSpec,
    context: CreationContext,
    placeOf: (spec: PartSpec) => Place | undefined = () => undefined,
    create = (spec: RewardSpec): Promise<Reward> => createPart('reward', spec, context),
  ): Promise<RewardSet> {
    const formulas = await parseRewardFormulas(specs, placeOf);
    const made = await atPlace(placeOf(mixer), () => createPart('mixer', mixer, context));
    const set = new RewardSet(made, context.seed, mixer.missing === 'zero');
    try {
      for (const [index, spec] of specs.entries()) {
        const reward = await atPlace(placeOf(spec), () => create(spec));
        set.members.push({ spec, reward, ...formulas[index] });
      }
    } catch (error) {
      await set.close();
      throw error;
    }
    return set;
  }

  /** By the key that their state is saved under. */
  get parts(): Record<string, Part> {
    return {
      mixer: this.mixer,
      'task-sharing': this.sharing,
      ...Object.fromEntries(this.members.map(({ spec, reward }) => [`reward.${spec.name}`, reward])),
    };
  }

  private async rawOf(members: typeof this.members, completions: readonly Completion[], context: RewardContext) {
    const scored = members.map(async ({ spec, reward }): Promise<[string, DetailedScore[]]> => {
      const known = completions.map(
        (one) => knownScore(one, spec.name) ?? (scoresRow(spec, one) ? spoiledBy(one) : undefined),
      );
      const unknown = completions.filter((_, index) => !known[index]);
      const found = (await rawScores(spec, reward, unknown, context)).values();
      return [spec.name, known.map((score) => score ?? found.next().value!)];
    });
    return new Map(await Promise.all(scored));
  }

  /** The main reward's scores, after its noise. They are left on the completions, as `known`. */
  async outcomes(completions: readonly Completion[], context: RewardContext): Promise<(number | null)[]> {
    const order = outcomeOrder(this.members.map(({ spec }) => spec));
    const mains = new Set(completions.map((completion) => order.find((spec) => scoresRow(spec, completion))));
    // A formula may read any reward.
    const readsAll = order.some((spec) => mains.has(spec) && isDerived(spec));
    const needed = this.members.filter(({ spec }) => readsAll || mains.has(spec));
    const raw = await this.rawOf(needed, completions, context);
    const asked = needed.map(({ spec }) => spec).filter((spec) => !isDerived(spec));
    completions.forEach((completion, index) => {
      const scores = Object.fromEntries(asked.map(({ name }) => [name, raw.get(name)![index]!]));
      completion.known = { text: completion.text, scores };
    });
    const shaping = new Shaping(needed, raw, completions, context, this.seed);
    return completions.map((_, index) => shaping.outcomeAt(index));
  }

  /** Deferred rewards come last, and skip the rows that they could not be paid for. */
  private async allRawOf(completions: readonly Completion[], context: RewardContext) {
    const deferred = this.members.filter(({ reward }) => reward.deferred);
    const raw = await this.rawOf(
      this.members.filter((member) => !deferred.includes(member)),
      completions,
      context,
    );
    if (deferred.length === 0) return raw;
    const { outcomes, isShut } = lookAhead(this.members, raw, completions, context, this.seed);
    const scored = deferred.map(async (member) => {
      const { name } = member.spec;
      const due = completions.filter((_, row) => !isShut(member, row));
      const found = (await this.rawOf([member], due, { ...context, knownOutcomes: outcomes })).get(name)!.values();
      raw.set(
        name,
        completions.map((_, row) => (isShut(member, row) ? UNASKED : found.next().value!)),
      );
    });
    await Promise.all(scored);
    return raw;
  }

  async score(completions: readonly Completion[], context: RewardContext): Promise<Rewarded[]> {
    const raw = await this.allRawOf(completions, context);
    logMetrics(raw, context);
    this.sharing.shareOut(raw, completions);
    const shaping = new Shaping(this.members, raw, completions, context, this.seed);
    const components = shaping.components();
    for (const { name, weight } of components) context.log?.(`weight/${name}`, weight);
    const mains = completions.map((_, index) => shaping.mainAt(index));
    const { settled, leftOut } = settleMissing(components, completions, mains, this.missingIsZero);
    return this.mixer.mix(settled, completions, context).map((mixture, index) => {
      const scores = components.map(({ name, open, scores: shaped }): [string, DetailedScore] => {
        const score = raw.get(name)![index]!;
        if (score.skipped) return [name, score];
        if (score === UNASKED) return [name, { ...score, skipped: true }];
        const paid = open[index] === null ? null : open[index] ? shaped[index]!.value : 0;
        return [name, paid === score.value ? score : { ...score, paid }];
      });
      return {
        ...(leftOut[index] ? { reward: null } : mixture),
        scores: Object.fromEntries(scores),
        outcome: shaping.outcomeAt(index),
      };
    });
  }

  async close(): Promise<void> {
    for (const part of Object.values(this.parts)) await part.close?.();
  }
}
