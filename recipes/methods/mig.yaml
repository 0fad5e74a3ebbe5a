# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "MIG: reasoning earns each new high in the gold answer's likelihood, and right completions are also imitated"
  paper: Discovering Process-Outcome Credit in Multi-Step LLM Reasoning
  demo: lab
  fidelity: interpreted
  needs: >-
    Gold answers, and prompts that ask for the answer after the task's cue or `rewards.belief.cue`. To pay each gain on
    its own step instead, set `modifiers.gains.add=gain`.
  differs: >-
    It follows notes on the paper, and the weights of its three terms are chosen here. Steps end at the task's separator,
    where the paper has numbered headings. The process and outcome advantages are added before the clipped loss, which
    gives the two losses' gradient when a batch is used once. A completion is imitated if its main reward finds it right.

rewards:
  - {type: format, name: declared}
  - {type: answer-likelihood, name: belief, measure: mean-log-probability, steps: {}, weight: 0}
advantage: {type: group}
modifiers:
  - {name: whiten, remove: true} # An algorithm's own would run first, and change the scale.
  - type: step-advantages
    name: gains
    reward: belief
    define:
      total: rollout_sum(gain)
      lead: total - group_mean(total, token == 1)
    add: if(score is missing, 0, lead / (group_std(total, token == 1) + 0.000001))
losses:
  - {type: cross-entropy, name: self-imitation, only_right: true, weight: 0.1}
