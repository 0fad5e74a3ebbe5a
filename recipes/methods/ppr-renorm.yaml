# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "ReNorm, from PPR: steps earn in a right completion and can only cost in a wrong one"
  paper: Hybrid Reward Normalization for Process-supervised Non-verifiable Agentic Tasks
  code: https://github.com/Zhuohao-Li/ppr
  demo: lab-prm
  fidelity: interpreted
  needs: A reward named `process` that scores each step from 0 to 1. A main reward that is 1 for right and 0 for wrong.
  differs: >-
    Has the authors' normalisation, on the steps of one completion and with any scorer; theirs is a judge that picks principles
    for each turn of a search, and the recipe `lab-step-judge` sets one up in their manner. A step with no score counts as 0.
    Each token gets its reward to go, less the group's mean reward, whitened over the batch; for the authors' critic, set
    `advantage=gae`. A right completion gains from each extra step.

needs: {binary_outcome: true, unit_rewards: {process: true}}
rewards:
  - {name: process, weight: 0}
shapers:
  - type: step-rewards
    name: renorm
    constants: {beta: 1}
    formula: if(position < steps, default(score, 0) + outcome - beta, 0)
advantage: {type: returns, baseline: mean}
modifiers:
  - {type: whiten}
