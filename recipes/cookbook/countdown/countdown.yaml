about:
  title: SmolLM2-135M-Instruct learns Countdown with two or three numbers.

stages:
  # Untaught, it almost never solves one, so RL would have nothing to reward.
  - name: shown
    type: sft
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    train: {steps: 60, batch: 16, lr: 2.0e-4, warmup: 5, schedule: linear, checkpoint_every: 0}

model: shown
dataset: {source: countdown, difficulty: [2, 3]}
rewards: [expression]
rollout: {prompts: 8, group: 8, max_tokens: 48}
train: {steps: 50, lr: 4.0e-5, warmup: 3, schedule: linear}
eval: {bench: [test], limit: 200, max_tokens: 48}
