# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Constrained RLHF: each reward is held at a target rather than maximised, as near to the reference as can be"
  paper: Confronting Reward Model Overoptimization with Constrained RLHF
  code: https://github.com/tedmoskovitz/ConstrainedRL4LMs
  demo: lab-judged
  fidelity: interpreted
  needs: >-
    A reward named `quality` that judges the reasoning from 0 to 1, such as a `judge` or a `model`; the demo's is the
    lab's exact step checker. Your own targets for it and the main reward, where more of each stops helping:
    `controllers.outcome.target` and `controllers.quality.target` suit only the lab. Memory for the reference.
  differs: >-
    This is xi-PPO; `squash: sigmoid` on both controllers gives mu-PPO, whose targets are floors. The search for targets
    (NM-PPO) is left out. Group means take the place of a value head for each reward, and advantages are not standardised.
    The multipliers move once a step, not after each minibatch.

needs: {unit_rewards: {quality: true}}
rewards:
  - {name: quality, weight: 0}
  - {type: kl, name: drift, weight: -0.2, formula: (2 - w_outcome - w_quality) * score}
advantage: {type: group, scale: none}
controllers:
  - name: outcome
    type: lagrange
    metric: outcome
    target: 0.6
    sets: [rewards.outcome.weight, rewards.drift.constants.w_outcome]
    squash: tanh
    rate: -0.1
    momentum: 0.1
    min: -10
  - name: quality
    type: lagrange
    metric: reward/quality
    target: 0.7
    sets: [rewards.quality.weight, rewards.drift.constants.w_quality]
    squash: tanh
    rate: -0.1
    momentum: 0.1
    min: -10
