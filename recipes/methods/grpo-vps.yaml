# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "GRPO-VPS: each stretch of reasoning earns the rise that it brings in the gold answer's probability"
  paper: "GRPO-VPS: Enhancing Group Relative Policy Optimization with Verifiable Process Supervision for Effective Reasoning"
  demo: lab
  fidelity: paper
  needs: >-
    Gold answers, a main reward of 0 or 1, and prompts that ask for the answer after the task's cue or
    `rewards.belief.cue`. A completion needs about 160 tokens to be cut at all: for shorter ones lower
    `rewards.belief.steps.uncertain.quantile` and `per_step`.
  differs: >-
    The quantile and the cue's wording are chosen here. The final answer's tokens get only the outcome's advantage.

needs: {binary_outcome: true}
rewards:
  - type: answer-likelihood
    name: belief
    measure: probability
    steps: {split: entropy, uncertain: {quantile: 0.95, per_step: 4}}
    weight: 0
advantage: {type: group, scale: none}
modifiers:
  - {name: whiten, remove: true} # An algorithm's own would run first, and change the scale.
  - {type: step-advantages, name: progress, reward: belief, add: alpha * change, constants: {alpha: 1.2}}
