# yaml-language-server: $schema=../recipe.schema.json
about:
  title: Qwen2.5-0.5B-Instruct learns GSM8K by GRPO. The settings are untuned and untested.

model: Qwen/Qwen2.5-0.5B-Instruct
dataset: gsm8k
algorithm: grpo
rewards:
  - {type: math}
rollout: {prompts: 16, group: 8, max_tokens: 512}
train: {steps: 200, lr: 2.0e-6, warmup: 10, keep_checkpoints: 1}
eval: {bench: [gsm8k], every: 100}
