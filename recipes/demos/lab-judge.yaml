about:
  title: The lab with a model that is also taught to judge completions, and scores its own as the reward `quality`. Offline.

extends: lab
stages:
  - name: taught
    type: sft
    model: base
    dataset: {source: lab-verdicts, limit: 8000}
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 1000, batch: 8, lr: 2.0e-3, warmup: 30, schedule: linear, checkpoint_every: 0}
model: taught
rewards:
  - type: judge
    name: quality
    weight: 0 # Only logged, until a method pays it.
    model: policy
    # The tiny model reads no English, so `criteria` mean nothing to it. It gives 3 for the answer and 2 for any working.
    template: "{question}{response}#"
    fence: false
    scale: {min: 0, max: 5}
    max_tokens: 64
    unreadable: 0

# Each option is a recipe of its own name. It extends lab-judge, unless it says otherwise.
options:
  lab-judging:
    about:
      title: The lab's judge improves by GRPO at telling which of two completions is the better. Offline.
    dataset:
      limit: 1000
      judging: {template: "{question}{response_a}|{response_b}>", fence: false}
    replace: [rewards]
    rewards: [verdict]
    rollout: {prompts: 8, max_tokens: 72}
    train: {steps: 30}
    eval: {bench: [test], max_tokens: 72}

  lab-pairs:
    about:
      title: The lab with flawless reference solutions, and what the methods that train a judge need to fit its tiny model. Offline.
    # The judges start from the stage `taught`, and the policy from `base`: one that can write verdicts soon fools them so.
    extends: [lab-judge, lab-solved]
    # None is trained until a method names it. They hold the lab's short prompts, and its rates.
    stages:
      - name: judge
        type: sft
        model: taught
        dataset:
          source: lab
          limit: 1200
          judging: {template: "{question}{response_a}|{response_b}!", fence: false}
        train: {steps: 150, batch: 16, lr: 1.0e-3, warmup: 10, schedule: linear, checkpoint_every: 0}
      - name: critic
        type: sft
        model: taught
        dataset:
          source: lab
          limit: 160
          judging: {mode: critique, template: "{question}{response}#", fence: false}
        train: {steps: 20, batch: 16, lr: 1.0e-4, checkpoint_every: 0}
      - name: critiquing
        type: reward-model
        model: critic
        dataset: {source: lab, limit: 480}
        scorer: {critique: {max_tokens: 64}}
        train: {steps: 60, batch: 8, lr: 3.0e-4, warmup: 5, schedule: linear, checkpoint_every: 0}
    rewards:
      - {name: quality, remove: true}
    # A judge reads every rollout, so there are fewer than in the lab.
    rollout: {prompts: 8}
    train: {steps: 30, lr: 2.0e-4}

  lab-pairs-brief:
    about:
      title: The recipe lab-pairs, stopped before the policy learns to fool a judge that gives no reasons. Offline.
    extends: lab-pairs
    train: {steps: 8}
