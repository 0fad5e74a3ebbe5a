# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "PROF: step scores choose which rollouts to train on, and never enter the gradient"
  paper: "Beyond Correctness: Harmonizing Process and Outcome Rewards through RL Training"
  code: https://github.com/amazon-science/PROF-GRPO
  demo: lab-prm
  fidelity: code
  needs: >-
    A reward named `process` that scores each step. A main reward that is 1 for right and 0 for wrong. Half of each group
    is dropped: the authors sample 8 and keep 4.
  differs: >-
    A completion of fewer than 2 or more than 30 steps always goes first, as the authors' penalty of 10 makes it for scores
    from 0 to 1. Steps are cut as `process` cuts them; the authors cut at blank lines.

needs: {binary_outcome: true}
rewards:
  - {name: process, weight: 0}
filters:
  - {type: consistent, share: 0.5, min_steps: 2, max_steps: 30}
