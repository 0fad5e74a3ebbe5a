// The rewards that TRL's scripts and open-r1's take by name.
import type { Tree } from '../origins.js';
import type { Config } from './config.js';

const fromOpenR1 = (name: string) => (config: Config) => {
  config.differs('reward_funcs', `${name} is open-r1's own function, so that package must be installed`);
  return { type: 'python', source: `open_r1.rewards:${name}`, chat: 'always' };
};

const NAMED: Record<string, (config: Config) => Tree> = {
  accuracy_reward: () => ({ type: 'math' }),
  reasoning_accuracy_reward: () => ({ type: 'math' }),
  think_format_reward: () => ({ type: 'format', style: 'think' }),
  get_soft_overlong_punishment: () => ({ type: 'overlong', max_tokens: 1280, buffer: 256 }),
  accuracy: () => ({ type: 'math' }),
  format(config) {
    config.differs('reward_funcs', "the reward `format` asks for the same tags as open-r1's, but for no line breaks");
    return { type: 'format', style: 'think-answer' };
  },
  cosine: (config) => ({
    type: 'cosine-length',
    max_tokens: config.number('cosine_max_len') ?? 1000,
    correct_short: config.number('cosine_max_value_correct') ?? 1,
    correct_long: config.number('cosine_min_value_correct') ?? 0.5,
    wrong_short: config.number('cosine_min_value_wrong') ?? 0,
    wrong_long: config.number('cosine_max_value_wrong') ?? -0.5,
  }),
  repetition_penalty: (config) => ({
    type: 'repetition',
    unit: 'words',
    ngram: config.number('repetition_n_grams'),
    weight: -(config.number('repetition_max_penalty') ?? -1),
  }),
  tag_count: fromOpenR1('tag_count_reward'),
  reasoning_steps: fromOpenR1('reasoning_steps_reward'),
  length: fromOpenR1('len_reward'),
};

function rewardNamed(name: string, config: Config): Tree {
  if (Object.hasOwn(NAMED, name)) return NAMED[name]!(config);
  if (name.includes('.')) return { type: 'python', source: name.replace(/\.(?=[^.]*$)/, ':') };
  config.differs('reward_funcs', `the config does not say where ${name} is, so put it in rewards.py`);
  return { type: 'python', source: `rewards.py:${name}` };
}

/** In TRL's order, which its weights follow. */
export function rewardsOf(config: Config): Tree[] {
  const [model, names] = [config.text('reward_model_name_or_path'), config.list('reward_funcs').map(String)];
  if (model === undefined && names.length === 0) names.push('reward');
  const rewards = [
    ...(model === undefined ? [] : [{ type: 'model', source: model } as Tree]),
    ...names.map((name) => rewardNamed(name, config)),
  ];
  const weights = config.list('reward_weights').map(Number);
  if ((weights.length > 0 && weights.length !== rewards.length) || weights.some(Number.isNaN))
    config.refuse('reward_weights', `must hold a number for each of the ${rewards.length} rewards.`);
  return rewards.map((reward, at) => {
    const weight = (weights[at] ?? 1) * Number(reward.weight ?? 1);
    const repeats = reward.type !== 'python' && rewards.findIndex(({ type }) => type === reward.type) < at;
    const name = repeats ? `${String(reward.type)}_${at + 1}` : undefined;
    return { ...reward, name, weight: weight === 1 ? undefined : weight };
  });
}
