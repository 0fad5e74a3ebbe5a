# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "SALT: a step that several of a group's episodes share takes the mean of their advantages"
  paper: "SALT: Step-level Advantage Assignment for Long-horizon Agents via Trajectory Graph"
  demo: lab-guessing
  fidelity: interpreted
  needs: Episodes, whose turns are the steps, or single completions, which are cut at the task's separator.
  differs: >-
    The abstract confirms the graph of a prompt's episodes; the rule and the history of 3 are unverified. Two steps are
    the same if their actions and observations are, and those of the `history` steps before them. Actions must match
    exactly, where the paper also matches by embeddings. A repeat within one episode counts each time.

modifiers:
  - type: step-advantages
    name: graph
    split: task
    constants: {history: 3}
    add: alike_mean(advantage, recent(action, history + 1), recent(observation, history + 1)) - advantage
