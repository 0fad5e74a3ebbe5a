# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: A tiny model that guesses carelessly learns by GRPO to find one of seven letters in three turns. Offline.

stages:
  - name: player
    type: sft
    model:
      shape: {layers: 2, width: 48, heads: 3, mlp: 96, context: 128, rope_base: 50, init_std: 0.08}
    dataset: lab-guessing
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 1400, batch: 16, lr: 6.0e-3, warmup: 30, schedule: linear, checkpoint_every: 0}

model: player
dataset: lab-guessing
environment: {type: guessing, terse: true, frame: "{text}", max_turns: 3, turn_tokens: 4}
algorithm: grpo
rewards:
  - {type: environment, total: success}
rollout: {prompts: 32, group: 4, max_tokens: 24}
train: {steps: 120, lr: 6.0e-4}
eval: {bench: [lab-guessing]}
