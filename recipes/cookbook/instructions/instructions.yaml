about:
  title: SmolLM2-135M-Instruct learns to follow instructions that a program can check.

stages:
  # It seldom follows these by chance, so it first imitates its own drafts, edited to comply.
  - name: shown
    type: sft
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    dataset: demonstrations.jsonl
    train: {epochs: 1, batch: 16, lr: 2.0e-4, warmup: 0.05, schedule: linear}

model: shown
dataset: {source: prompts.jsonl, validation: 100}
rewards:
  - {type: constraints, credit: each}
rollout: {prompts: 8, group: 4, max_tokens: 192, temperature: 0.8}
train: {steps: 60, lr: 1.0e-5, warmup: 0.05, schedule: linear, checkpoint_every: 20}
eval: {max_tokens: 256}
