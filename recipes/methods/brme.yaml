# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "BRME: five heads each give a score and a doubt, and the reward blends the surest head's score with the worst"
  paper: Reward-Robust RLHF in LLMs
  demo: lab-rm
  fidelity: interpreted
  needs: >-
    Pairs of completions. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none: give `rm`
    its own `dataset` and `train`. It trains two reward models, the second from the first.
  differs: >-
    The blend and the two stages follow public reviews of the paper. The second stage's loss is chosen here: a normal
    likelihood of targets from the first model, in place of a squared error on sampled scores, with each head on its
    own random 40% of the pairs. The KL penalty is left to the recipe.

stages:
  - {name: rm, type: reward-model}
  - name: rm-heads
    like: rm
    model: rm
    scorer: {heads: [score, spread], members: 5}
    losses:
      - {name: bradley-terry, remove: true}
      - {type: gaussian-score, teacher: rm, share: 0.4}
rewards:
  - {type: model, name: quality, source: rm-heads, combine: robust, caution: 0.4}
