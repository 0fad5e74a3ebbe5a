# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "LongTraceRL: a right answer earns more for naming the entities on the way to it"
  code: https://github.com/THU-KEG/LongTraceRL
  demo: lab-rubric
  fidelity: code
  needs: >-
    A column `entities` that lists each problem's key terms (`rewards.rubric.column`), or reference solutions whose numbers
    serve instead, as in the demo (`rewards.rubric.terms=solution-numbers`). A main reward that is 1 for right and 0 for wrong.
  differs: >-
    Only the reward is here, not the building of long contexts from a search agent's traces. Letters of every script are
    matched, where the authors' code keeps only ASCII and Chinese.

needs: {binary_outcome: true}
rewards:
  - {name: outcome, weight: 0.7}
  - {type: mentions, name: rubric, weight: 0.3, when: outcome > 0, formula: "default(score / group_max(score), 0)"}
