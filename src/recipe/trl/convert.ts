// Turns a TRL config into a recipe. What TRL has by default is written out, since rlr's defaults are others.
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { isRecord } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import type { Tree } from '../origins.js';
import { TRACKERS } from '../track-keys.js';
import { Config, DEFAULTS, TRAINERS } from './config.js';
import type { Difference, Trainer } from './config.js';
import { offlineKeys } from './offline.js';
import { NO_LIMIT, onlineKeys } from './online.js';

export interface Conversion {
  trainer: Trainer;
  /** The devices that the batch was taken to be spread over. */
  processes: number;
  recipe: Tree;
  differences: Difference[];
  /** Its keys that change nothing here, such as those for vLLM. */
  ignored: string[];
}

/** PEFT's choice for every family that rlr runs but Phi-3. */
const PEFT_TARGETS = ['q_proj', 'v_proj'];
const ALL_CHECKPOINTS = 1000;

/** A config does not name its trainer, so its keys must, or else its path or its `output_dir`. */
export function trainerOf(given: Tree, file: string): Trainer {
  const has = (keys: RegExp): boolean => Object.keys(given).some((key) => keys.test(key));
  const words = `${typeof given.output_dir === 'string' ? given.output_dir : ''} ${file}`
    .toLowerCase()
    .split(/[^a-z]+/);
  const named = words.findLast((word): word is Trainer => TRAINERS.includes(word as Trainer));
  if (has(/^(normalize_advantages|reward_clip_range)$/)) return 'rloo';
  if (has(/^(num_generations|reward_(funcs|weights|model_name_or_path)|use_vllm|scale_rewards)$/))
    return named === 'rloo' ? named : 'grpo';
  if (has(/^center_rewards_coefficient$/)) return 'reward';
  if (has(/^(packing|dataset_text_field|(assistant|completion)_only_loss|max_seq_length)$/)) return 'sft';
  if (has(/^(precompute_ref_log_probs|label_smoothing|loss_weights|rpo_alpha)$/)) return 'dpo';
  if (named) return named;
  throw new UserError(
    `nothing here shows which trainer it is for. Add --trainer, with one of ${TRAINERS.join(', ')}.`,
    { file },
  );
}

/** TRL reads a path from where it is run, and a recipe from its own folder. */
const localPath = (name: string, folder: string): string | undefined =>
  /^[/~]/.test(name) ? name : name.startsWith('.') || existsSync(name) ? `./${relative(folder, name)}` : undefined;

function modelOf(config: Config, folder: string): Tree {
  const [name, revision] = [config.text('model_name_or_path'), config.text('model_revision')];
  if (name === undefined) config.differs('model_name_or_path', 'the config names no model, so add `model`');
  return {
    source: name && (localPath(name, folder) ?? name),
    revision: revision === 'main' ? undefined : revision,
    chat: config.map('chat_template_kwargs'),
  };
}

function loraOf(config: Config): Tree | undefined {
  const [dropout, targets] = [config.number('lora_dropout'), config.list('lora_target_modules')];
  if (config.flag('use_peft') === undefined && config.has('lora_r'))
    config.differs(
      'lora_r',
      'without use_peft, every weight is trained. If your script makes a LoraConfig, add `lora`',
    );
  const isQuantized = config.flag('load_in_4bit');
  if (isQuantized && !config.flag('use_peft'))
    config.differs('load_in_4bit', 'only the base of an adapter is quantized, so add `lora: {quantize: nf4}`');
  if (!config.flag('use_peft')) return undefined;
  if (isQuantized && (config.text('bnb_4bit_quant_type') ?? 'nf4') !== 'nf4')
    config.differs('bnb_4bit_quant_type', 'rlr quantizes to NF4 alone');
  if (dropout) config.differs('lora_dropout');
  const rank = config.count('lora_r');
  return {
    rank,
    alpha: config.number('lora_alpha')! * (config.flag('use_rslora') ? Math.sqrt(rank) : 1),
    targets: targets.length > 0 ? targets : PEFT_TARGETS,
    quantize: isQuantized ? 'nf4' : undefined,
  };
}

function datasetOf(config: Config, folder: string, evaluates: boolean): Tree {
  const column = config.text('dataset_prompt_column') ?? config.text('dataset_text_field');
  const shared = {
    fields: column === 'text' ? undefined : { prompt: column },
    system: config.text('system_prompt'),
    validation: evaluates ? config.number('test_split_size') : undefined,
  };
  const sourceOf = (path: string, name: unknown, sliced?: unknown): Tree => {
    const [, split, slice] = /^([^[]*)(.*)$/s.exec(typeof sliced === 'string' ? sliced : 'train')!;
    const first = /^\[0?:(\d+)\]$/.exec(slice!)?.[1];
    if (slice && !first) config.differs('split', 'a slice is not taken, but `dataset.limit` keeps the first rows');
    return {
      source:
        localPath(path, folder) ?? `hf://datasets/${path}${name === 'default' || !name ? '' : `:${name as string}`}`,
      split: split === 'train' ? undefined : split,
      limit: first && Number(first),
      ...shared,
    };
  };
  const [name, entries] = [config.text('dataset_name'), config.list('datasets')];
  if (entries.length === 0) {
    if (name === undefined) config.differs('dataset_name', 'the config names no data, so add `dataset`');
    const source: Tree = name
      ? sourceOf(name, config.text('dataset_config'), config.text('dataset_train_split'))
      : shared;
    const [address, split] = [String(source.source), config.text('dataset_test_split')];
    // TRL chooses its best checkpoint by that split, so it is no test here. A folder's own splits are held out anyway.
    return evaluates && address.startsWith('hf://')
      ? { ...source, validation: `${address}:${split}`, test: 0 }
      : source;
  }
  const parts = entries.map((entry): Tree => {
    if (!isRecord(entry) || typeof entry.path !== 'string') return config.refuse('datasets', 'must each have a path.');
    // With a path such as `json`, the data is in local files.
    const files = [entry.data_files ?? entry.data_dir ?? []].flat();
    const own = /^(json|csv|parquet)$/.test(entry.path) && files.length === 1 ? files[0] : undefined;
    const path = typeof own === 'string' ? own.replace(/^(?![/~.])/, './') : entry.path;
    if (files.length > 0 && path === entry.path) config.differs('datasets', 'name data_files or data_dir in `source`');
    return {
      ...sourceOf(path, entry.name, entry.split),
      weight: entries.length > 1 ? entry.fraction : undefined,
    };
  });
  if (parts.length === 1) return parts[0]!;
  if (parts.some(({ weight }) => !weight))
    config.differs('datasets', "a mix is drawn by its parts' weights, not their sizes, so give each a `weight`");
  return { mix: Object.fromEntries(parts.map((part, at) => [`part${at + 1}`, part])) };
}

function scheduleOf(config: Config, inSteps: (key: string) => number): Tree {
  const [lr, type] = [config.number('learning_rate')!, config.text('lr_scheduler_type') ?? ''];
  const schedule = /^(constant|linear|cosine)(_with_warmup|_with_min_lr|_warmup_with_min_lr)?$/.exec(type)?.[1];
  if (!schedule) config.differs('lr_scheduler_type', 'a schedule is constant, linear or cosine, so this is cosine');
  const { min_lr: floor, min_lr_rate: share, ...others } = config.map('lr_scheduler_kwargs') ?? {};
  if (Object.keys(others).length > 0) config.differs('lr_scheduler_kwargs', 'only min_lr and min_lr_rate are read');
  const steps = config.number('warmup_steps') ?? 0;
  const [ratio, least] = [config.number('warmup_ratio'), Number(floor ?? Number(share ?? 0) * lr)];
  // TRL's `constant` has no warm-up, whatever the config says.
  const warmup = type === 'constant' ? 0 : steps >= 1 ? inSteps('warmup_steps') : steps || ratio;
  return {
    lr,
    schedule: schedule ?? 'cosine',
    warmup: warmup || undefined,
    min_lr: Number(least.toPrecision(12)) || undefined,
  };
}

/** The steps between saves or evaluations: 0 for none but the last, and undefined to leave it to rlr. */
function intervalOf(config: Config, what: 'save' | 'eval', inSteps: (key: string) => number): number | undefined {
  // Older configs have the longer name.
  const name = what === 'eval' && config.has('evaluation_strategy') ? 'evaluation_strategy' : `${what}_strategy`;
  const strategy = config.choice(name, { no: 'no', false: 'no', steps: 'steps', epoch: '', best: '' });
  if (strategy === 'no') return 0;
  const key = config.number(`${what}_steps`) ? `${what}_steps` : 'logging_steps';
  if (strategy === 'steps' && config.number(key)! >= 1) return inSteps(key);
  config.differs(
    strategy ? key : name,
    `set ${what === 'save' ? 'train.checkpoint_every' : 'eval.every'} to a number of steps`,
  );
  return undefined;
}

function optimizerOf(config: Config): Tree {
  const optim = config.text('optim') ?? '';
  // Paging only moves the moments between the GPU and the host.
  if (!/^(paged_)?adamw_(torch(_fused|_xla|_npu_fused)?|hf|apex_fused|32bit|(bnb_|torch_)?8bit)$/.test(optim))
    config.differs('optim', 'rlr has only AdamW, with moments of 32 or 8 bits');
  const keys = { beta1: 'adam_beta1', beta2: 'adam_beta2', epsilon: 'adam_epsilon', clip: 'max_grad_norm' };
  // These defaults are ours too.
  const changed = Object.entries(keys).filter(([, key]) => config.number(key) !== DEFAULTS[config.trainer][key]);
  return {
    ...Object.fromEntries(changed.map(([ours, key]) => [ours, config.number(key) ?? 0])),
    weight_decay: config.number('weight_decay') || undefined,
    bits: /adamw.*8bit$/.test(optim) ? 8 : undefined,
  };
}

function trackersOf(config: Config): unknown[] | undefined {
  const names = config.list('report_to').filter((name) => name !== 'none');
  const known = TRACKERS.filter((name) => names.includes(name));
  if (known.length < names.length) config.differs('report_to', `\`track\` takes ${TRACKERS.join(', ')}`);
  const [project, entity] = [config.text('wandb_project'), config.text('wandb_entity')];
  const specs = known.map((type) => (type === 'wandb' && (project ?? entity) ? { type, project, entity } : type));
  return specs.length > 0 ? specs : undefined;
}

/** Without what is undefined, or a map that is left empty. */
function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(pruned);
  if (!isRecord(value)) return value ?? undefined;
  const entries = Object.entries(value).map(([key, inner]) => [key, pruned(inner)] as const);
  const kept = entries.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** `folder` is where the recipe will lie. */
export function convert(given: Tree, trainer: Trainer, folder: string, devices?: number): Conversion {
  const config = new Config(given, trainer);
  const own = config.get('num_processes') === undefined ? 1 : config.count('num_processes');
  const processes = devices ?? own;
  const perPass = config.count('per_device_train_batch_size') * processes;
  const isOnline = trainer === 'grpo' || trainer === 'rloo';
  const { keys, updates } = isOnline ? onlineKeys(config, perPass) : { keys: offlineKeys(config), updates: 1 };
  const inSteps = (key: string): number => Math.ceil(config.number(key)! / updates);
  const batch = isOnline
    ? {}
    : {
        batch: perPass * config.count('gradient_accumulation_steps'),
        max_tokens: config.number('max_seq_length') ?? config.number('max_length') ?? NO_LIMIT,
      };
  if (batch.max_tokens! < NO_LIMIT && trainer !== 'reward')
    config.differs('max_length', 'a longer example is left out, and never cut. The dry run counts them');
  const [bf16, fp16, epochs] = [config.flag('bf16'), config.flag('fp16'), config.number('num_train_epochs')];
  const every = intervalOf(config, 'eval', inSteps);
  const recipe = {
    type: keys.type,
    seed: config.number('seed'),
    model: modelOf(config, folder),
    lora: loraOf(config),
    dataset: datasetOf(config, folder, every !== 0),
    ...keys,
    optimizer: optimizerOf(config),
    train: {
      ...(config.number('max_steps')! > 0 ? { steps: inSteps('max_steps') } : { epochs }),
      ...batch,
      ...scheduleOf(config, inSteps),
      precision: bf16 === false && !fp16 ? 'float32' : undefined,
      checkpoint_every: intervalOf(config, 'save', inSteps),
      keep_checkpoints: config.number('save_total_limit') || ALL_CHECKPOINTS,
    },
    eval: { every: every || undefined, samples: config.number('num_generations_eval') },
    track: trackersOf(config),
  };
  // Outside RL, it only says whether the rows are shuffled once more beforehand.
  if (!isOnline) config.get('shuffle_dataset');
  const ignored = config.settleRest();
  return { trainer, processes, recipe: pruned(recipe) as Tree, differences: config.differences, ignored };
}
