about:
  title: A reward model learns a taste for praise from pairs, and GRPO teaches it to SmolLM2-135M-Instruct.

stages:
  - name: rm
    type: reward-model
    dataset: {source: pairs.jsonl, validation: 50}
    train: {epochs: 2, batch: 8, lr: 5.0e-5, warmup: 0.1, schedule: linear}

model: HuggingFaceTB/SmolLM2-135M-Instruct
dataset: {source: openings.jsonl, test: 100}
algorithm: {type: grpo, kl: 0.05}
rewards:
  - {type: model, name: quality, source: rm}
  # Only logged: it says whether the policy pleases the taste itself, or just the model of it.
  - {type: python, source: "taste.py:taste", weight: 0, workers: 1, timeout: 5min}
rollout: {prompts: 4, group: 8, max_tokens: 32}
train: {steps: 30, lr: 5.0e-5, warmup: 0.1, schedule: linear}
eval: {max_tokens: 32, temperature: 1}
