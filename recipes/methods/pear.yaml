# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "PEAR: a right completion is charged for the entropy of its thinking, less that of its answer"
  paper: "PEAR: Phase Entropy Aware Reward for Efficient Reasoning"
  demo: lab
  fidelity: interpreted
  needs: >-
    A main reward that is 1 for right and 0 for wrong. Completions that end their thinking with `</think>` or the task's answer
    cue; otherwise set `rewards.phase-entropy.boundary`.
  differs: >-
    It follows a summary's formulas, with a base score of 1 and nothing for a wrong completion. The answer cue as a boundary is
    not in the paper. A charge above 1 ranks a right completion below a wrong one, unless you set
    `rewards.phase-entropy.clip.max=1`.
    The lab's working has so little entropy that the charge does not shorten it.

needs: {binary_outcome: true}
rewards:
  - {type: phase-entropy, alpha: 1, weight: -1, when: outcome > 0}
