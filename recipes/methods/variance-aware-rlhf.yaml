# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Uncertainty-aware RLHF: a completion pays for its divergence from the reference in proportion to how far ten heads disagree on it"
  paper: "Towards Reliable Alignment: Uncertainty-aware RLHF"
  demo: lab-rm
  fidelity: interpreted
  needs: >-
    Pairs of completions. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none: give `rm`
    its own `dataset` and `train`. The reward model reads each completion twice, and the reference once.
  differs: >-
    The charge falls on the whole completion, and not token by token. Chosen here: each head trains on half the pairs and is
    centred on the first step's rollouts, the charge is 0.1, and the variance counts as at least 0.001.

stages:
  - name: rm
    type: reward-model
    scorer: {members: 10, frozen_trunk: true, init_std: 0.1}
    losses: [{type: bradley-terry, share: 0.5}]
    train: {lr: 3.0e-3}
rewards:
  - {type: model, name: quality, source: rm, standardize: center}
  - {type: model, name: doubt, source: rm, standardize: center, combine: variance, weight: 0}
  - {type: kl, formula: "score * max(doubt, 0.001)", weight: -0.1}
