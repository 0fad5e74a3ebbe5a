// What the keys of TRL and verl are here. docs/from-trl.md shows the same table.

export interface Counterpart {
  ours: string;
  trl: string[];
  verl: string[];
  /** Goes on from "is `ours`,", where the two do not simply take the same value. */
  remark?: string;
}

const words = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** Nearly all of verl's keys start so. */
export const VERL_ROOT = 'actor_rollout_ref.';

const row = (ours: string, trl: string, verl = '', remark?: string): Counterpart => ({
  ours,
  trl: words(trl),
  verl: words(verl).map((key) => key.replace(/^\./, VERL_ROOT)),
  remark,
});

// prettier-ignore
export const COUNTERPARTS: readonly Counterpart[] = [
  row('model.source', 'model_name_or_path', '.model.path'),
  row('model.revision', 'model_revision'),
  row('model.chat', 'chat_template_kwargs', 'data.apply_chat_template_kwargs'),
  row('lora', 'use_peft', '', 'as `lora: {}`'),
  row('lora.rank', 'lora_r', '.model.lora_rank'),
  row('lora.alpha', 'lora_alpha use_rslora', '.model.lora_alpha', 'times the root of the rank for rsLoRA'),
  row('lora.targets', 'lora_target_modules', '.model.target_modules', 'by default all linear layers'),
  row('lora.quantize', 'load_in_4bit bnb_4bit_quant_type', '', 'as `nf4`'),
  row('dataset.source', 'dataset_name dataset_config', 'data.train_files', 'a file or `hf://datasets/owner/name:config`'),
  row('dataset.split', 'dataset_train_split'),
  row('dataset.validation', 'dataset_test_split test_split_size', 'data.val_files'),
  row('dataset.mix', 'datasets'),
  row('dataset.system', 'system_prompt'),
  row('dataset.fields.prompt', 'dataset_prompt_column dataset_text_field', 'data.prompt_key'),
  row('rewards', 'reward_funcs reward_weights reward_model_name_or_path', 'reward.custom_reward_function.path', 'a list in which each has a `weight`'),
  row('rollout.group', 'num_generations', '.rollout.n'),
  row('rollout.prompts', 'per_device_train_batch_size gradient_accumulation_steps generation_batch_size', 'data.train_batch_size', 'which counts all the prompts of a step; outside RL, `train.batch`'),
  row('rollout.max_tokens', 'max_completion_length', 'data.max_response_length'),
  row('rollout.max_prompt_tokens', 'max_prompt_length', 'data.max_prompt_length'),
  row('rollout.temperature', 'temperature', '.rollout.temperature'),
  row('rollout.top_p', 'top_p', '.rollout.top_p'),
  row('rollout.top_k', 'top_k', '.rollout.top_k', 'where 0 keeps all'),
  row('rollout.min_p', 'min_p'),
  row('environment.max_turns', 'max_tool_calling_iterations', '.rollout.multi_turn.max_assistant_turns', 'which counts the last turn too'),
  row('algorithm.type', 'importance_sampling_level', 'algorithm.adv_estimator .actor.policy_loss.loss_mode', 'such as `grpo`, `gspo` or `ppo`'),
  row('algorithm.aggregate', 'loss_type', '.actor.loss_agg_mode', 'or the algorithm of that name; for DPO, `losses.preference.objective`'),
  row('algorithm.kl', 'beta', '.actor.kl_loss_coef algorithm.kl_ctrl.kl_coef', 'or for DPO `losses.preference.beta`'),
  row('algorithm.kl_in', '', '.actor.use_kl_loss algorithm.use_kl_in_reward', '`loss` or `reward`'),
  row('algorithm.kl_estimator', 'use_bias_correction_kl', '.actor.kl_loss_type', 'where `k2` has the corrected gradient'),
  row('algorithm.clip.low', 'epsilon', '.actor.clip_ratio .actor.clip_ratio_low'),
  row('algorithm.clip.high', 'epsilon_high', '.actor.clip_ratio_high'),
  row('algorithm.clip.dual', 'delta', '.actor.clip_ratio_c'),
  row('algorithm.tau_positive', 'sapo_temperature_pos', '.actor.tau_pos'),
  row('algorithm.tau_negative', 'sapo_temperature_neg', '.actor.tau_neg'),
  row('algorithm.entropy', 'entropy_coef', '.actor.entropy_coeff'),
  row('algorithm.epochs', 'num_iterations', '.actor.ppo_epochs'),
  row('algorithm.minibatches', 'steps_per_generation', '.actor.ppo_mini_batch_size', 'which counts the updates in a pass over a batch'),
  row('algorithm.lambda', '', 'algorithm.lam'),
  row('advantage.scale', 'scale_rewards', 'algorithm.norm_adv_by_std_in_grpo', '`group`, `batch` or `none`'),
  row('advantage.per_reward', 'multi_objective_aggregation', '', 'as the algorithm `gdpo` sets it'),
  row('modifiers', 'normalize_advantages', '', 'as `[whiten]`'),
  row('filters', 'mask_truncated_completions', '', 'as `[finished]`'),
  row('losses.preference.label_smoothing', 'label_smoothing'),
  row('losses.preference.sft_weight', 'loss_weights rpo_alpha'),
  row('losses.bradley-terry.center', 'center_rewards_coefficient'),
  row('train.steps', 'max_steps', 'trainer.total_training_steps', 'which counts batches, however many updates each gets'),
  row('train.epochs', 'num_train_epochs', 'trainer.total_epochs'),
  row('train.lr', 'learning_rate', '.actor.optim.lr'),
  row('train.schedule', 'lr_scheduler_type', '.actor.optim.lr_scheduler_type'),
  row('train.min_lr', 'lr_scheduler_kwargs', '.actor.optim.min_lr_ratio', 'as a rate'),
  row('train.warmup', 'warmup_steps warmup_ratio', '.actor.optim.lr_warmup_steps .actor.optim.lr_warmup_steps_ratio'),
  row('train.max_tokens', 'max_length max_seq_length'),
  row('train.precision', 'bf16 fp16', '', '`mixed` or `float32`'),
  row('train.checkpoint_every', 'save_steps save_strategy', 'trainer.save_freq'),
  row('train.keep_checkpoints', 'save_total_limit', 'trainer.max_actor_ckpt_to_keep'),
  row('optimizer.beta1', 'adam_beta1', '.actor.optim.betas'),
  row('optimizer.beta2', 'adam_beta2'),
  row('optimizer.epsilon', 'adam_epsilon'),
  row('optimizer.weight_decay', 'weight_decay', '.actor.optim.weight_decay'),
  row('optimizer.bits', 'optim', '', '8 for `adamw_8bit`'),
  row('optimizer.clip', 'max_grad_norm', '.actor.grad_clip'),
  row('eval.every', 'eval_steps eval_strategy', 'trainer.test_freq'),
  row('eval.samples', 'num_generations_eval', '.rollout.val_kwargs.n'),
  row('track', 'report_to wandb_project wandb_entity', 'trainer.logger trainer.project_name'),
  row('seed', 'seed', 'data.seed'),
];

/** TRL's keys that change what is trained or kept, by what there is to say of them. */
const LACKING: Record<string, string> = {
  'rlr has only AdamW': 'optim_args optim_target_modules',
  'rlr has no dropout': 'lora_dropout',
  'an adapter here is plain LoRA on the linear layers': 'use_dora lora_modules_to_save lora_target_parameters',
  'the base of an adapter is held at 16 bits or, with `lora.quantize`, in NF4 with plain scales':
    'load_in_8bit use_bnb_nested_quant',
  'the reference model stays as the stage began': 'sync_ref_model',
  'rlr samples by temperature, top-k, top-p and min-p alone':
    'repetition_penalty generation_kwargs vllm_structured_outputs_regex',
  "put the template and its end token in a copy of the model's folder": 'chat_template chat_template_path eos_token',
  'rlr does not pack, so a step has fewer examples': 'packing',
  "only the assistant's turns are learned": 'assistant_only_loss completion_only_loss',
  'the data is always shuffled, by `seed`': 'shuffle_dataset data_seed train_sampling_strategy',
  "a model's own code is never run": 'trust_remote_code model_init_kwargs',
  'publish afterwards, with `rlr export <run> --push owner/name`': 'push_to_hub log_completions_hub_repo',
  'name the run with `rlr train --name`': 'run_name',
  'use `rlr resume <run>`': 'resume_from_checkpoint',
  'the best step is kept, as `<run>@best`': 'load_best_model_at_end metric_for_best_model greater_is_better',
  'give `algorithm.entropy` a controller, as docs/mixing.md shows': 'use_adaptive_entropy',
  'set these variables in your shell': 'env',
  'rlr has nothing like it': `top_entropy_quantile off_policy_mask_threshold reward_clip_range neftune_noise_alpha
    label_smoothing_factor router_aux_loss_coef ld_alpha f_divergence_type use_weighting dataset_kwargs`,
};

export const lackOf = (key: string): string | undefined =>
  Object.entries(LACKING).find(([, keys]) => words(keys).includes(key))?.[0];

/** Keys for devices, memory, logs and the like, or that only tune one of the above. `*` stands for any text. */
const NOT_NEEDED = words(`
  output_dir overwrite_output_dir do_train do_eval do_predict debug project trackio_* hub_* wandb_run_group
  *_hub_revision log_* logging_* disable_tqdm num_completions_to_print include_* skip_memory_metrics save_only_model
  save_on_each_node enable_jit_checkpoint ignore_data_skip restore_callback_states_from_checkpoint full_determinism
  eval_* per_device_eval_batch_size batch_eval_metrics prediction_loss_only *_full_eval
  dtype torch_* tf32 attn_implementation cast_lm_head_to_fp32 use_cpu use_cache cache_implementation use_liger*
  liger_* gradient_checkpointing* activation_* auto_find_batch_size average_tokens_across_devices disable_dropout
  accelerate_config accelerator_config parallelism_config local_rank ddp_* fsdp* deepspeed ds3_* ignore_bias_buffers
  use_vllm vllm_* use_transformers_* transformers_continuous_batching_config precompute_ref_*
  dataloader_* dataset_num_proc dataset_streaming streaming remove_unused_columns label_names length_column_name
  pad_* padding_free packing_strategy truncation_mode lora_task_type bnb_*
  vespo_* ref_model_* entropy_coef_* entropy_target f_alpha_divergence_coef discopop_tau
`);
const NEEDLESS = new RegExp(`^(${NOT_NEEDED.join('|').replaceAll('*', '.*')})$`);

export const isNeedless = (key: string): boolean => NEEDLESS.test(key);
