# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RED: each token is credited with how far it moved a reward model's score"
  paper: "RED: Unleashing Token-Level Rewards from Holistic Feedback via Reward Redistribution"
  demo: lab-rm
  fidelity: interpreted
  needs: A reward named `quality`, of the type `model`, whose source is a reward model and not a PRM.
  differs: >-
    Follows a third party's reproduction, and needs no critic: a token gets RLOO's advantage, plus its own reward less the
    completion's mean. The paper pays those rewards under PPO; for that, use the shaper `step-rewards` with `formula: change`.
    KL is the recipe's own.

rewards:
  - {name: quality, weight: 1, per: token}
advantage: {type: group, baseline: leave-one-out, scale: none}
modifiers:
  - {name: whiten, remove: true} # An algorithm's own would run first, and change the scale.
  - type: step-advantages
    name: redistribute
    reward: quality
    constants: {share: 1, weight: 1}
    define:
      earned: share * change + (1 - share) * (position == steps) * score
    add: weight * (earned - rollout_mean(earned))
