# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: The league's winners that need no special column or scorer, in one overlay
  demo: lab
  needs: >-
    A main reward that is 1 for right and 0 for wrong, a `rollout.prompts` and a `rollout.group` of at least 4, and one more
    forward pass. It makes 4 updates a step, so a learning rate that is already near its limit may be too high.
  differs: It is no paper's method. It was chosen on the lab's validation problems; docs/results.md says how it fares elsewhere.

extends: [etr, ar3po, capo-curriculum-advantage, verl-effective-rank]
# The lab never repeats a problem, so ar3po's reuse of past completions had no part in what was measured.
filters:
  - {name: reuse, remove: true}
