# The harder lab, paid by a reward model of whole completions.
extends: lab-hard
stages:
  - name: rm
    type: reward-model
    model: hard
    dataset: { source: lab-hard-flawed, limit: 2400 }
    replies: { samples: 8 }
    train: { steps: 100, batch: 8, lr: 5.0e-4, warmup: 10, schedule: linear, checkpoint_every: 0 }
    eval: { limit: 64 }
replace: [rewards]
rewards:
  - { type: model, name: quality, source: rm }
