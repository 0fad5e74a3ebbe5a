# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: A tiny model that cannot multiply learns by GRPO to call a calculator, and to copy its result. Offline.

stages:
  - name: base
    type: sft
    model:
      shape: {layers: 2, width: 48, heads: 3, mlp: 96, context: 256, rope_base: 1000, init_std: 0.08}
    dataset: lab-calculator
    given: [r]
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 600, batch: 16, lr: 4.0e-3, warmup: 50, schedule: linear, checkpoint_every: 0}

model: base
dataset: lab-calculator
tools:
  - {type: calculator, name: calc}
environment: {max_turns: 3, frame: "<r>{text}</r>\n", describe_tools: false}
algorithm: grpo
rewards:
  - {type: math}
rollout: {prompts: 8, group: 8, max_tokens: 64}
train: {steps: 40, lr: 3.0e-4}
eval: {bench: [lab-calculator]}
