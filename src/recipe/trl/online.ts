// The keys of GRPOConfig and RLOOConfig.
import type { Tree } from '../origins.js';
import type { Config } from './config.js';
import { rewardsOf } from './rewards.js';

/** Added to each standard deviation in TRL. */
const EPSILON = 1e-4;
const WHITEN = { type: 'whiten', over: 'rollouts', epsilon: 0, floor: EPSILON };
/** The model's context then decides. */
export const NO_LIMIT = 1 << 20;

/** TRL counts completions, by the device and the forward pass. */
function batchOf(config: Config, perPass: number) {
  const [group, accumulated] = [config.count('num_generations'), config.count('gradient_accumulation_steps')];
  const [size, passes] = [config.number('generation_batch_size'), config.number('steps_per_generation')];
  const [generated, update] = [size ?? perPass * (passes ?? accumulated), perPass * accumulated];
  if (generated < 1 || generated % group !== 0) {
    const advice = 'If TRL ran on several devices, say how many with --processes.';
    config.refuse(
      'num_generations',
      `is ${group}, which does not divide a batch of ${generated} completions. ${advice}`,
    );
  }
  const epochs = config.count('num_iterations');
  // Rounds of generation within one update all see the same weights, so they are one batch.
  const prompts = Math.round(Math.max(generated, update) / group);
  const minibatches = Math.min(prompts, Math.max(1, Math.round(generated / update)));
  if (prompts * group !== minibatches * update || (generated < update && epochs > 1))
    config.differs('steps_per_generation', 'an update here takes whole groups of one batch, so this is the nearest');
  return { group, prompts, epochs, minibatches };
}

function clipOf(config: Config): Tree {
  const low = config.number('epsilon');
  return { low, high: config.number('epsilon_high') ?? low, dual: config.number('delta') };
}

function grpoOf(config: Config, isOnPolicy: boolean): Tree {
  const aggregate = config.choice('loss_type', {
    ...{ dapo: 'token-mean', bnpo: 'token-mean', cispo: 'token-mean', vespo: 'token-mean' },
    ...{ grpo: 'sequence-mean', sapo: 'sequence-mean', luspo: 'sequence-sum', dr_grpo: 'fixed-length' },
  });
  const loss = config.text('loss_type')!;
  const type = config.choice('importance_sampling_level', { token: 'grpo', sequence: 'gspo' });
  let policy: Tree = { type, clip: clipOf(config) };
  if (loss === 'cispo') policy = { type: loss, max_ratio: config.number('epsilon_high') };
  if (loss === 'sapo') {
    const [positive, negative] = ['pos', 'neg'].map((sign) => config.number(`sapo_temperature_${sign}`));
    policy = { type: loss, tau_positive: positive, tau_negative: negative };
  }
  if (type === 'gspo' && policy.type !== type)
    config.differs('importance_sampling_level', `${loss} has a ratio a token`);
  if (loss === 'bnpo') config.differs('loss_type', 'bnpo depends on the micro-batches, so this is the loss of dapo');
  if (loss === 'vespo') config.differs('loss_type', 'rlr lacks vespo, so this is the loss of dapo');

  // On the policy that sampled, k3 times the ratio has just the gradient of k2.
  const isCorrected = config.flag('use_bias_correction_kl') && config.number('beta');
  if (isCorrected && !isOnPolicy)
    config.differs('use_bias_correction_kl', "k2 has its gradient only on a batch's first update");
  const perReward = config.choice('multi_objective_aggregation', {
    sum_then_normalize: false,
    normalize_then_sum: true,
  });
  const scales = {
    group: 'group',
    true: 'group',
    yes: 'group',
    batch: 'batch',
    none: 'none',
    false: 'none',
    no: 'none',
  };
  const scale = config.choice('scale_rewards', scales);
  const iterations = config.number('max_tool_calling_iterations');
  return {
    algorithm: {
      ...policy,
      aggregate,
      kl_estimator: isCorrected ? 'k2' : undefined,
      entropy: config.number('entropy_coef') || undefined,
    },
    advantage: perReward ? { per_reward: true, epsilon: EPSILON } : { scale, epsilon: EPSILON },
    modifiers: perReward ? [WHITEN] : undefined,
    environment: iterations === undefined ? undefined : { max_turns: iterations + 1 },
  };
}

function rlooOf(config: Config, isOnPolicy: boolean): Tree {
  if (!isOnPolicy) config.differs('epsilon', "the clip acts on each token's ratio, and in TRL on a whole completion's");
  return {
    algorithm: { type: 'rloo', clip: clipOf(config) },
    modifiers: config.flag('normalize_advantages') ? [WHITEN] : undefined,
  };
}

/** `perPass` is the completions in a forward pass of all devices, and `updates` TRL's steps in one of ours. */
export function onlineKeys(config: Config, perPass: number): { keys: Tree; updates: number } {
  const { group, prompts, epochs, minibatches } = batchOf(config, perPass);
  const updates = epochs * minibatches;
  const { algorithm, ...rest } = (config.trainer === 'grpo' ? grpoOf : rlooOf)(config, updates === 1);
  const masks = config.flag('mask_truncated_completions');
  if (masks) config.differs('mask_truncated_completions', "`finished` leaves them out of their group's mean too");
  const longestPrompt = config.number('max_prompt_length');
  if (longestPrompt) config.differs('max_prompt_length', 'a longer prompt is left out, and never cut');
  const keys = {
    rewards: rewardsOf(config),
    mixer: { missing: 'zero' },
    rollout: {
      prompts,
      group,
      max_tokens: config.number('max_completion_length') ?? NO_LIMIT,
      max_prompt_tokens: longestPrompt ?? NO_LIMIT,
      temperature: config.number('temperature'),
      top_p: config.number('top_p') === 1 ? undefined : config.number('top_p'),
      top_k: Math.max(0, config.number('top_k') ?? 0) || undefined,
      min_p: config.number('min_p') || undefined,
    },
    algorithm: { ...(algorithm as Tree), kl: config.number('beta') ?? 0, epochs, minibatches },
    filters: masks ? ['finished'] : undefined,
    ...rest,
  };
  return { keys, updates };
}
