// A TRL config, read with TRL's defaults. It keeps track of what was read, and of what the user must be told.
import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { jsonIn } from '../../util/json.js';
import { suggest } from '../../util/suggest.js';
import { originOf } from '../origins.js';
import type { Tree } from '../origins.js';
import { COUNTERPARTS, isNeedless, lackOf } from './keys.js';

export const TRAINERS = ['grpo', 'rloo', 'sft', 'dpo', 'reward'] as const;
export type Trainer = (typeof TRAINERS)[number];

// prettier-ignore
const COMMON = {
  seed: 42, per_device_train_batch_size: 8, gradient_accumulation_steps: 1, num_train_epochs: 3, max_steps: -1,
  learning_rate: 1e-6, lr_scheduler_type: 'linear', optim: 'adamw_torch_fused', adam_beta1: 0.9, adam_beta2: 0.999,
  adam_epsilon: 1e-8, max_grad_norm: 1, save_strategy: 'steps', save_steps: 500, eval_strategy: 'no', logging_steps: 10,
  report_to: 'none', train_sampling_strategy: 'random', lora_r: 16, lora_alpha: 32, lora_dropout: 0.05,
  dataset_train_split: 'train', dataset_test_split: 'test',
};
// prettier-ignore
const ONLINE = {
  max_completion_length: 512, temperature: 1, top_p: 1, repetition_penalty: 1, shuffle_dataset: true, num_iterations: 1,
  epsilon: 0.2,
};

/** TRL 1.20's, besides those that are 0, false or none. */
// prettier-ignore
export const DEFAULTS: Record<Trainer, Tree> = {
  grpo: {
    ...COMMON, ...ONLINE, num_generations: 8, loss_type: 'dapo', scale_rewards: 'group', use_bias_correction_kl: true,
    importance_sampling_level: 'token', multi_objective_aggregation: 'sum_then_normalize', top_entropy_quantile: 1,
    sapo_temperature_pos: 1, sapo_temperature_neg: 1.05,
  },
  rloo: { ...COMMON, ...ONLINE, num_generations: 2, beta: 0.05 },
  sft: { ...COMMON, learning_rate: 2e-5, max_length: 1024, loss_type: 'nll', dataset_text_field: 'text' },
  dpo: { ...COMMON, max_length: 1024, loss_type: ['sigmoid'], beta: 0.1, f_divergence_type: 'reverse_kl' },
  reward: { ...COMMON, learning_rate: 1e-4, max_length: 1024 },
};

/** What a recipe cannot say as TRL does. `key` is TRL's. */
export interface Difference {
  key: string;
  why: string;
}

/** TRL reads YAML 1.1, in which these are booleans. */
const FLAGS: Record<string, boolean> = { yes: true, on: true, true: true, no: false, off: false, false: false };

export class Config {
  readonly differences: Difference[] = [];
  private readonly read = new Set<string>();

  constructor(
    private readonly given: Tree,
    readonly trainer: Trainer,
  ) {}

  has(key: string): boolean {
    return Object.hasOwn(this.given, key);
  }

  /** Undefined for none. */
  get(key: string): unknown {
    this.read.add(key);
    return (this.has(key) ? this.given[key] : DEFAULTS[this.trainer][key]) ?? undefined;
  }

  refuse(key: string, problem: string): never {
    throw new UserError(`${key} ${problem}`, originOf(this.given, key));
  }

  number(key: string): number | undefined {
    const value = this.get(key);
    const number = typeof value === 'string' && value.trim() ? Number(value.replaceAll('_', '')) : value;
    return value === undefined || Number.isFinite(number) ? (number as number) : this.refuse(key, 'must be a number.');
  }

  count(key: string): number {
    const value = this.number(key) ?? 0;
    return Number.isInteger(value) && value > 0 ? value : this.refuse(key, 'must be a whole number, at least 1.');
  }

  flag(key: string): boolean | undefined {
    const value = this.get(key) as string | boolean | undefined;
    if (value === undefined) return undefined;
    return FLAGS[String(value).toLowerCase()] ?? this.refuse(key, 'must be true or false.');
  }

  text(key: string): string | undefined {
    const value = this.get(key) as string | undefined;
    return typeof value === 'object' ? this.refuse(key, 'must be text.') : value?.toString();
  }

  /** One value stands for a list of it. */
  list(key: string): unknown[] {
    return [this.get(key) ?? []].flat();
  }

  /** It may be written as JSON text. */
  map(key: string): Tree | undefined {
    const value = this.get(key);
    const map = typeof value === 'string' ? jsonIn(value) : value;
    return value === undefined || isRecord(map) ? (map as Tree) : this.refuse(key, 'must be a map.');
  }

  /** What `choices` has for the key's value. */
  choice<T>(key: string, choices: Record<string, T>): T {
    const value = this.text(key) ?? 'none';
    if (Object.hasOwn(choices, value)) return choices[value]!;
    return this.refuse(key, `cannot be "${value}".${suggest(value, Object.keys(choices))}`);
  }

  /** Values are left out of what is told, since one may be a secret. */
  differs(key: string, why = lackOf(key)!): void {
    this.read.add(key);
    this.differences.push({ key, why });
  }

  /** Tells of the keys that nothing has read, and returns those of them that rlr has no need of. */
  settleRest(): string[] {
    const [defaults, known] = [DEFAULTS[this.trainer], COUNTERPARTS.flatMap(({ trl }) => trl)];
    const needless: string[] = [];
    for (const [key, value] of Object.entries(this.given).filter(([one]) => !this.read.has(one))) {
      const isOff = !value || isDeepStrictEqual(value, []) || (typeof value === 'string' && FLAGS[value] === false);
      if (key in defaults ? isDeepStrictEqual(value, defaults[key]) : isOff) continue;
      if (lackOf(key)) this.differs(key);
      else if (known.includes(key) || isNeedless(key)) needless.push(key);
      else this.differs(key, "it is not one of TRL's own keys, so it is for your script to act on");
    }
    return needless;
  }
}
