# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RLRR: a bonus by rank within the group, so that only the order of a judge's scores matters"
  paper: "From Absolute to Relative: Rethinking Reward Shaping in Group-Based Reinforcement Learning"
  demo: lab-judged
  fidelity: interpreted
  needs: >-
    A reward named `quality` that judges the completion, on any scale, such as a `judge` or a `model`; the demo's is the lab's
    exact step checker. A main reward that is 1 for right and 0 for wrong.
  differs: >-
    The formulas are from a third party's implementation. The order comes from scores, not from the paper's model that ranks
    several completions at once. A bin of length is a quarter of `rollout.max_tokens`, not 2,048 tokens. For the form that needs
    no verifier, set `mixer={type: lexicographic, order: [quality], pays: rank}` and `modifiers.by-outcome.contrary=null`.

needs: {binary_outcome: true}
rewards:
  - {name: quality, weight: 0}
  - type: formula
    name: length_bin
    weight: 0
    formula: -floor(bins * tokens / max_tokens)
    constants: {bins: 4}
    when: outcome >= 0.5
mixer: {type: lexicographic, order: [outcome, length_bin, quality], pays: bonus, bonus: 0.1}
advantage: {type: group, scale: none}
modifiers:
  - {type: clamp, name: by-outcome, contrary: 0.001}
