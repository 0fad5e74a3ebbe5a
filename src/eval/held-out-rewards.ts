// Scores an evaluation's samples with a recipe's rewards. They are opened apart from training's, which they never touch.
import { randomUUID } from 'node:crypto';
import type { Bench, Task } from '../data/types.js';
import { asksUnknownServer, identifyFiles, withoutPaths } from '../inputs/named.js';
import { createPart } from '../parts/registry.js';
import type { Completion, DetailedScore, Memo, Reward } from '../parts/seams.js';
import { totalReward } from '../parts/shared/batch/total.js';
import { withOpening } from '../parts/shared/episode/protocol.js';
import { successOf } from '../parts/shared/episode/turns.js';
import type { Turn } from '../parts/shared/episode/types.js';
import { isDerived } from '../parts/shared/mixture/formulas.js';
import { RewardSet } from '../parts/shared/mixture/reward-set.js';
import type { RewardSpec } from '../parts/shared/mixture/reward-set.js';
import type { LocalModel } from '../policy/local-model.js';
import { resolvePart } from '../recipe/resolve-part.js';
import type { RlStage } from '../recipe/schema.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { readSamples, readTokens, recordScores } from '../store/evaluations.js';
import type { EvalSample } from '../store/evaluations.js';
import type { Store } from '../store/store.js';
import { groupBy } from '../util/collections.js';
import { Interrupted, messageOf, UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { sum } from '../util/numbers.js';
import type { Supervision } from '../util/reporter.js';
import { heldOutForm, partOf } from './scorable.js';

/** Scores are stored after each batch of about this many completions. */
const BATCH = 256;

export interface RewardSetting extends Supervision {
  stage: RlStage;
  /** The names of the stages before it. */
  stages: readonly string[];
  task(): Promise<Task>;
  /** A frozen model that a reward names. */
  model(name: string): Promise<LocalModel>;
  memo: Memo;
  /** The word of the run or the command, under which it keeps the answers of an unknown server: see `StageInputs`. */
  unshared?: string;
}

/** As they now stand, in the form that held-out data gets. Those that only training can give are left out. */
async function definitionOf({ stage, stages }: Pick<RewardSetting, 'stage' | 'stages'>) {
  const specs = (await Promise.all(stage.rewards.map(heldOutForm))).filter((spec) => spec !== undefined);
  const files: string[] = [];
  for (const spec of structuredClone(specs))
    files.push(...(await resolvePart('reward', spec, `rewards.${spec.name}`, undefined, stages)));
  return { specs, files };
}

const isFailure = ({ value, skipped, declined, lacksGold }: DetailedScore): boolean =>
  value === null && !skipped && !declined && !lacksGold;

/** What a sample keeps of a score. The rewards of its tokens are added to its value. */
function kept({ perToken = [], ...score }: DetailedScore): DetailedScore {
  const value = score.value === null ? null : score.value + sum(perToken);
  return { ...score, value, tokenScores: undefined, probe: undefined };
}

export class HeldOutRewards {
  private identity: unknown;
  private readonly word = randomUUID();
  private set!: RewardSet;
  private firstStates: unknown[] = [];
  /** By reward: why it broke off in this evaluation. It is asked no more until the next. */
  private readonly broken = new Map<string, string>();

  private constructor(
    readonly setting: RewardSetting,
    private readonly specs: readonly RewardSpec[],
  ) {}

  /** Undefined where only training can give any of them. */
  static async open(setting: RewardSetting): Promise<HeldOutRewards | undefined> {
    const { stage, reporter } = setting;
    const { specs, files } = await definitionOf(setting);
    if (specs.length === 0) return undefined;
    const rewards = new HeldOutRewards(setting, specs);
    // Other mixers rank within a group, or change their weights as training goes on.
    const mixer = { type: 'sum', missing: stage.mixer.missing ?? 'exclude' };
    const context = { seed: 0, warn: (message: string) => reporter.warn(message) };
    const formOf = ({ name }: RewardSpec) => specs.find((spec) => spec.name === name);
    const all = stage.rewards.map((spec) => formOf(spec) ?? spec);
    rewards.set = await RewardSet.open(all, mixer, context, undefined, async (spec) =>
      formOf(spec)
        ? rewards.guarded(spec.name, await createPart('reward', spec, context))
        : { score: (completions) => completions.map(() => null) },
    );
    try {
      const parts = Object.values(rewards.set.parts);
      rewards.firstStates = parts.map(({ state }) => structuredClone(state));
      const weights = new Map<string, string>();
      for (const name of parts.flatMap(({ models = [] }) => models))
        weights.set(name, await (await setting.model(name)).weightsSha256());
      const named = await identifyFiles(specs, files, weights);
      const settings = [withoutSecrets(withoutPaths(specs, named)), mixer, stage.rollout.max_tokens];
      rewards.identity = [settings, named, [...weights.values()]];
      return rewards;
    } catch (error) {
      await rewards.close();
      throw error;
    }
  }

  /** Changes with the rewards' options, their files and their models' weights, and with `unshared` if they ask an unknown server. */
  sha256Under(unshared = this.setting.unshared): string {
    return hashValue([this.identity, asksUnknownServer(this.specs) ? (unshared ?? this.word) : null]);
  }

  get sha256(): string {
    return this.sha256Under();
  }

  /** A reward that fails on held-out data has missing scores there, and stops no training. */
  private guarded(name: string, reward: Reward): Reward {
    const score: Reward['score'] = async (completions, context) => {
      try {
        if (!this.broken.has(name)) return await reward.score(completions, context);
      } catch (error) {
        if (error instanceof Interrupted || context.signal?.aborted) throw error;
        this.broken.set(name, messageOf(error));
      }
      return completions.map(() => ({ value: null, reason: this.broken.get(name) }));
    };
    return new Proxy(reward, { get: (own, key) => (key === 'score' ? score : (Reflect.get(own, key) as unknown)) });
  }

  private completionOf(store: Store, id: number, bench: Bench, row: EvalSample): Completion {
    const { text, sample, problem: group, scores = {} } = row;
    const turns = JSON.parse(row.turns ?? 'null') as Turn[] | null;
    const [problem, dataset] = [bench.problems[group]!, partOf(this.setting.stage, bench.name)];
    const prompt = withOpening(problem.prompt, turns?.[0]!.opening, turns?.[0]!.likeTrl);
    return {
      ...{ text, group, sample, finish: row.finish as Completion['finish'], tokens: readTokens(store, id, row) },
      problem: { ...problem, prompt, ...(dataset && { dataset }) },
      ...(turns && { turns, success: successOf(turns) }),
      known: { text, scores: Object.fromEntries(Object.entries(scores).filter(([, { value }]) => value !== null)) },
    };
  }

  /** Asks only for the scores that the evaluation lacks: those not yet given, and those that failed. */
  async score(store: Store, id: number, bench: Bench): Promise<void> {
    const { setting, specs } = this;
    const { stage, memo, signal, reporter } = setting;
    const asked = specs.filter((spec) => !isDerived(spec)).map(({ name }) => name);
    const answered = (): EvalSample[] => readSamples(store, id).filter(({ finish }) => finish !== 'too-long');
    const isDue = ({ scores }: EvalSample): boolean => !scores || asked.some((name) => isFailure(scores[name]!));
    const batchOf = ({ problem }: EvalSample): number => Math.floor(problem / Math.ceil(BATCH / bench.samples));
    const batches = [...groupBy(answered(), batchOf).values()].filter((rows) => rows.some(isDue));
    if (batches.length === 0) return;

    this.broken.clear();
    Object.values(this.set.parts).forEach((part, at) => (part.state = structuredClone(this.firstStates[at])));
    const model = (name: string): Promise<LocalModel> =>
      name === 'policy' ? Promise.reject(new UserError('only training lets it ask the policy')) : setting.model(name);
    const context = { step: 0, maxTokens: stage.rollout.max_tokens, task: await setting.task(), model, memo, signal };
    const activity = reporter.start(`score ${bench.name}`, batches.flat().length, 'samples');
    try {
      for (const [at, rows] of batches.entries()) {
        const completions = rows.map((row) => this.completionOf(store, id, bench, row));
        const scored = (await this.set.score(completions, context)).map((one, index) => ({
          ...rows[index]!,
          reward: totalReward(one),
          scores: Object.fromEntries(specs.map(({ name }) => [name, kept(one.scores[name]!)])),
        }));
        recordScores(store, id, scored);
        activity.update(batches.slice(0, at + 1).flat().length);
      }
    } finally {
      activity.finish();
    }

    const rows = answered();
    for (const name of asked) {
      const missing = rows
        .map(({ scores }) => scores![name]!)
        .filter(({ value, skipped }) => value === null && !skipped);
      if (missing.length === 0) continue;
      reporter.warn(
        `On ${bench.name}, the reward "${name}" is missing for ${missing.length} of ${rows.length} completions, which its mean leaves out (${missing[0]!.reason ?? 'it returned no value'}).`,
      );
    }
  }

  close(): Promise<void> {
    return this.set.close();
  }
}
