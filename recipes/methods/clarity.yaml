# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "CLARity: a completion loses 1 unless a judge who sees only its reasoning arrives at its answer"
  paper: "CLARity: Reasoning Consistency Alone Can Teach Reinforced Experts"
  code: https://github.com/Infinite-set/CLARity
  demo: lab-llm-judge
  fidelity: interpreted
  needs: >-
    A judge in `rewards.quality.model` or `.server`, which may be small; the demo's is the lab's exact checker, standing in
    for an LLM. A main reward that is 1 for right and 0 for wrong.
  differs: >-
    Has the reward of the authors' second stage, on any task with one answer; theirs are multiple choice with several right
    options. The format is a declared answer, unless `rewards.format.style=think-answer`. Left out are their first stage, which
    pays for going through the options in order (an earlier `rl` stage with a `regex` reward can), and the regrouping of
    easy questions. `reward/quality` is the share of consistent completions.

needs: {binary_outcome: true}
rewards:
  - {type: judge, name: quality, mode: consistency, unreadable: 0, formula: score - 1, weight: 1}
  - {type: format, formula: score - 1, weight: 0.1}
  - {type: formula, name: right_and_consistent, weight: 0, formula: outcome * quality}
