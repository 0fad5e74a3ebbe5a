# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Clip and Delta: step scores can only penalise, and more steps never add up to more"
  paper: On Designing Effective RL Reward at Training Time for LLM Reasoning
  demo: lab-prm
  fidelity: interpreted
  needs: A reward named `process` that scores each step from 0 to 1. A main reward from 0 to 1.
  differs: >-
    Follows others' notes on the paper. Each token gets its reward to go, less the group's mean reward, whitened over the
    batch; for a critic, set `advantage=gae`. KL is the recipe's own. `shapers.clip-delta.define.clipped=score` gives
    Delta alone, and `shapers.clip-delta.formula=clipped` gives Clip alone. The paper's PRM scores the chance of ending
    right; the demo's scores whether the step itself is right. Under Delta a step answers only for its own score, and
    the last for none. So where right answers are rare, a needless step or an early answer can beat a risky step. On
    lab-hard, Clip alone or `shapers.clip-delta.weight=0.2` prevents the padding.

needs: {unit_outcome: true, unit_rewards: {process: true}}
rewards:
  - {name: outcome, weight: 5}
  - {name: process, weight: 0}
shapers:
  - type: step-rewards
    name: clip-delta
    define:
      clipped: min(score - group_mean(score), 0)
      kept: if(position < steps, default(clipped, 0), 0) # The outcome covers the last step.
    formula: kept - default(next(kept), 0)
advantage: {type: returns, baseline: mean}
modifiers:
  - {type: whiten}
