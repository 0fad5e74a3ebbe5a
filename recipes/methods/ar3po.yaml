# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "AR3PO: more rollouts only for unsolved prompts, and an earlier right completion in a group that has none"
  paper: Improving Sampling Efficiency in RLVR through Adaptive Rollout and Response Reuse
  demo: lab-revisited
  fidelity: interpreted
  needs: >-
    A `rollout.group`, which becomes the largest size, of at least 4; the paper's is 8. Several epochs for the reuse, and no
    filter before it that drops all-wrong groups, as that of `dapo` does.
  differs: >-
    Only notes on the paper could be read. This is its better option, in which the earlier completion only enters the baseline,
    so such a group has only negative advantages. For the other, set `filters.reuse.use=train` and `filters.reuse.keep=8`. Groups are scaled by their sample standard deviation.

rollout: {type: until-solved, rounds: 2}
filters:
  - {type: reuse, use: baseline, keep: 1}
