# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Conciseness reward: a right answer earns more the more concise a scorer finds it, most of all early on and on easy problems"
  paper: Efficient Reasoning via Reward Model
  demo: lab-padded
  fidelity: interpreted
  needs: >-
    A main reward that is 1 for right and 0 for wrong, and a reward named `quality` that rates conciseness from 0 to 1: a
    `judge`, or a `model` from a reward-model stage with `replies: {form: rated}` and `probability: true`.
  differs: >-
    The formula follows public reviews of the paper; the forms of its two factors and `alpha` are unconfirmed. The
    authors' scorer is a model tuned on a judge's ratings. The demo's is an exact checker that marks needless steps down.

needs: {binary_outcome: true, unit_rewards: {quality: true}}
rewards:
  - {name: quality, weight: 0}
  - type: formula
    name: concise
    formula: alpha * outcome * clip(quality, 0.1, 1) * (exp(-progress) + exp(group_mean(outcome)))
    constants: {alpha: 1}
