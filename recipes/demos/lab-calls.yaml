# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: A tiny model learns from flawed demonstrations to write a tool call, then by GRPO to get it right. Offline.

stages:
  - name: caller
    type: sft
    model:
      shape: {layers: 2, width: 48, heads: 3, mlp: 96, context: 128, rope_base: 1000, init_std: 0.08}
    dataset: lab-calls
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 600, batch: 8, lr: 6.0e-3, warmup: 30, schedule: linear, checkpoint_every: 0}

model: caller
dataset: lab-calls
algorithm: grpo
rewards:
  - {type: calls, name: exact}
rollout: {prompts: 8, group: 8, max_tokens: 96}
train: {steps: 40, lr: 3.0e-4}
eval: {bench: [lab-calls]}
