# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "ODIN: a second head of the reward model takes what it learns about length, and RL is paid only by the first"
  paper: "ODIN: Disentangled Reward Mitigates Hacking in RLHF"
  code: https://github.com/Lichang-Chen/ODIN
  demo: lab-rm
  fidelity: interpreted
  needs: >-
    Pairs of completions. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none: give `rm`
    its own `dataset` and `train`. The correlations are taken over `train.batch` pairs, so keep that large.
  differs: >-
    The authors normalise the two heads and charge for their dot product. Here they are set to unit length and right
    angles after each step. Their code has a third correlation: `--set stages.rm.losses.length-correlation.of_sum=true`.
    On the lab, where length is the reward model's one true signal, it makes things worse; see reward-models.md.

stages:
  - name: rm
    type: reward-model
    scorer: {heads: [score, length], orthonormal: true}
    losses:
      - {type: bradley-terry, heads: [score, length]}
      - {type: length-correlation}
rewards:
  - {type: model, name: quality, source: rm}
