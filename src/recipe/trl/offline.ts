// The keys of SFTConfig, DPOConfig and RewardConfig.
import type { Tree } from '../origins.js';
import type { Config } from './config.js';

const OBJECTIVES: Record<string, string> = { sigmoid: 'dpo', ipo: 'ipo', robust: 'robust' };

function dpoOf(config: Config): Tree {
  const [types, weights] = [config.list('loss_type').map(String), config.list('loss_weights').map(Number)];
  const weightOf = (type: string): number => (types.includes(type) ? (weights[types.indexOf(type)] ?? 1) : 0);
  const main = types.find((type) => Object.hasOwn(OBJECTIVES, type));
  const objective = main ? OBJECTIVES[main] : 'dpo';
  const lacking = types.filter((type) => type !== main && type !== 'sft');
  if (!main || lacking.length > 0)
    config.differs('loss_type', `rlr takes one of sigmoid, ipo and robust, so the objective here is ${objective}`);
  const scale = (main && weightOf(main)) || 1;
  if (scale !== 1) config.differs('loss_weights', 'they are scaled, so that the preference loss has the weight 1');
  const smoothing = config.number('label_smoothing') || undefined;
  if (smoothing && objective !== 'robust')
    config.differs('label_smoothing', 'TRL 1.20 ignores it under this loss. For conservative DPO, add it to the loss');
  const loss = {
    type: 'preference',
    objective,
    beta: config.number('beta'),
    label_smoothing: objective === 'robust' ? smoothing : undefined,
    sft_weight: (weightOf('sft') + (config.number('rpo_alpha') ?? 0)) / scale || undefined,
  };
  return { type: 'dpo', losses: [loss] };
}

function sftOf(config: Config): Tree {
  if (!/^(chunked_)?nll$/.test(config.text('loss_type') ?? 'nll')) config.differs('loss_type', 'this is cross-entropy');
  const [assistant, completion] = [config.flag('assistant_only_loss'), config.flag('completion_only_loss')];
  if (completion === false) config.differs('completion_only_loss');
  else if (!assistant && !completion)
    config.differs('assistant_only_loss', "of a conversation, only the assistant's turns are learned; TRL learns all");
  return { type: 'sft' };
}

export function offlineKeys(config: Config): Tree {
  if (config.trainer !== 'reward') return (config.trainer === 'dpo' ? dpoOf : sftOf)(config);
  const center = config.number('center_rewards_coefficient');
  return { type: 'reward-model', losses: center ? [{ type: 'bradley-terry', center }] : undefined };
}
