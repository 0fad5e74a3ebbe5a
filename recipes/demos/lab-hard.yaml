about:
  title: The lab with longer chains, where right answers are rare and needless steps are possible. Offline.

extends: lab
stages:
  - name: hard
    type: sft
    model: base
    dataset: lab-hard-flawed
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 1000, batch: 8, lr: 2.0e-3, warmup: 30, schedule: linear, checkpoint_every: 0}
model: hard
dataset: lab-hard
rollout: {prompts: 8, group: 8, max_tokens: 112}
train: {steps: 60, lr: 1.0e-4, warmup: 3} # With so few right completions, a higher rate undoes the arithmetic.
eval: {bench: [lab-hard]}

# Each option is a recipe of its own name. It extends lab-hard, unless it says otherwise.
options:
  lab-padded:
    about:
      title: The harder lab with an exact checker as the reward `quality`, which marks needless steps down. Offline.
    rewards:
      - {type: lab-steps, name: quality, weight: 0} # Only logged, until a method pays it.

  lab-hard-prm:
    about:
      title: The harder lab with a trained PRM as the reward `process`. Offline.
    extends: [lab-prm, lab-hard]
    stages:
      - name: prm
        dataset: {source: lab-hard-flawed, limit: 2400}
        train: {steps: 800, batch: 3}
