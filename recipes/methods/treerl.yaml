# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "TreeRL: completions branch before their least likely tokens, and each segment earns what its subtree does"
  paper: "TreeRL: LLM Reinforcement Learning with On-Policy Tree Search"
  code: https://github.com/THUDM/TreeRL
  demo: lab
  fidelity: interpreted
  needs: >-
    `rollout.group` counts trees, each of 5 leaves, so compare it at equal `generated_tokens`. The paper grows 6 for each
    prompt, at a temperature of 1.2 with a top-p of 0.95, and has no KL term.
  differs: >-
    The advantage has the paper's form, where the authors' code centres the leaves leave-one-out and divides before it
    takes differences. Forks end at the sentence with the task's answer cue, and not at the word "answer".

rollout: {type: tree, at: surprisal, forks: 2, branches: 2, rounds: 1}
advantage: {type: subtree}
modifiers:
  - {name: whiten, remove: true} # An algorithm's own would run first, and change the scale.
  - {type: paths, keep: 16, power: 0.5}
