# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "PACS: the policy learns to classify its own rollouts as right or wrong, in place of a policy gradient"
  paper: Implicit Actor Critic Coupling via a Supervised Learning Framework for RLVR
  code: https://github.com/ritzz-ai/PACS
  demo: lab
  fidelity: code
  needs: A main reward that is 1 for right and 0 for wrong. Any other reward must have weight 0.
  differs: >-
    The authors' optional z-score of the scores is left out. They make four updates on each batch
    (`algorithm.minibatches`); with one, the loss is always ln 2, though its gradient is not 0. The stored advantages are GRPO's, and are not used,
    so a method that only changes advantages is refused beside it.

needs: {binary_outcome: true}
algorithm: grpo
losses:
  - {name: policy, type: classifier, beta: 1, balance: true}
  - {name: kl, remove: true}
