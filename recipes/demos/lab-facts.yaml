about:
  title: A tiny model learns by GRPO to search for facts that change with every episode. Offline.

stages:
  - name: searcher
    type: sft
    model:
      shape: {layers: 2, width: 48, heads: 3, mlp: 96, context: 256, rope_base: 1000, init_std: 0.1}
    dataset: lab-facts-mixed
    given: [information]
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 800, batch: 8, lr: 5.0e-3, warmup: 50, schedule: linear, checkpoint_every: 0}

model: searcher
dataset: lab-facts
tools:
  - {type: search, corpus: lab-facts}
environment:
  type: lab-facts
  max_turns: 4
  turn_tokens: 32
  protocol: tags
  frame: "\n\n<information>{text}</information>\n\n"
  describe_tools: false
algorithm: grpo
rewards:
  - {type: environment, total: success}
rollout: {prompts: 8, group: 8, max_tokens: 224}
train: {steps: 40, lr: 5.0e-4}
eval: {bench: [lab-facts]}

# Each option is a recipe of its own name. It extends lab-facts, unless it says otherwise.
options:
  lab-routing:
    about:
      title: The model of lab-facts learns by GRPO which of two stand-in models to ask. Offline.
    replace: [tools]
    dataset: lab-routing
    tools:
      - type: ask
        models:
          - {name: s, price: 1, stand_in: 0.5}
          - {name: l, price: 10, stand_in: 1}
    eval: {bench: [lab-routing]}
