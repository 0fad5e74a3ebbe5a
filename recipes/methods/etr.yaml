# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "ETR: the clip range widens with a rollout's advantage, and in groups that are about half right"
  paper: "ETR: Outcome-Guided Elastic Trust Regions for Policy Optimization"
  demo: lab
  fidelity: interpreted
  needs: A main reward that is 1 for right and 0 for wrong.
  differs: >-
    The clip range is the algorithm's (0.2 under `grpo`) + 0.1 tanh(A) + 0.1 * 4p(1 - p), for a group's pass rate p. Only the abstract could be read: it
    confirms that the range follows the advantage and the group's variance, but not this formula or its constants. It
    speaks of the advantage's size, which `losses.policy.widen.signed=false` follows. Each batch is used for 4 updates
    (`updates.minibatches`), or the clip would never act. It puts PPO's clip in place of the loss of `cispo`, `sapo` or `gmpo`.

needs: {binary_outcome: true}
losses:
  - {name: policy, type: clipped, widen: {advantage: 0.1, pass_rate: 0.1}}
updates: {minibatches: 4}
