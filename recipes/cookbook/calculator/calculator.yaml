about:
  title: SmolLM2-135M-Instruct learns to call a calculator, and to answer with its result.

stages:
  # A model this small never calls a tool until it is shown how.
  - name: shown
    type: sft
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    given: [result]
    train: {steps: 12, batch: 8, lr: 1.0e-4, warmup: 2, schedule: linear, checkpoint_every: 0}

model: shown
dataset: {source: stories.jsonl, test: 200}
tools: [calculator]
environment: {protocol: tags, frame: "<result>{text}</result>", describe_tools: false, max_turns: 2}
rewards: [math]
rollout: {prompts: 8, group: 8, max_tokens: 64}
train: {steps: 15, lr: 1.0e-5, warmup: 2, schedule: linear}
eval: {max_tokens: 64}
