about:
  title: SmolLM2 learns the 24-point game by RL under one rule, and is tested under another. Its pair is points-sft.

stages:
  - name: format # With no start like this, RL finds no legal answer to learn from.
    type: sft
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    dataset: points
    train: {steps: 100, batch: 16, lr: 1.0e-4, warmup: 10}

model: format
dataset: points
algorithm: grpo
rewards:
  - {type: expression, right: 5, wrong: -1, numbers: -2, illegal: -3}
rollout: {prompts: 8, group: 8, max_tokens: 96}
train: {steps: 200, lr: 1.0e-5}
eval: {bench: [points, points-ranked], max_tokens: 96}

# Each option is a recipe of its own name. It extends points-rl, unless it says otherwise.
options:
  points-sft:
    about:
      title: The start of points-rl, fine-tuned on as many solutions as that recipe samples completions.
    type: sft
    algorithm: null
    rewards: null
    rollout: null
    train: {batch: 64}
