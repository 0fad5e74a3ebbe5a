# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "AWPO: a judge of the reasoning enters the advantage only in groups where it would not drown the outcome"
  paper: "AWPO: Enhancing Tool-Use of Large Language Models through Adaptive Integration of Reasoning Rewards"
  demo: lab-judged
  fidelity: interpreted
  needs: >-
    A reward named `quality` that judges the reasoning from 0 to 1, such as a `judge` or a `model`; the demo's is the
    lab's exact step checker. A main reward from 0 to 1, or other constants in `judge_share` and `difficulty`.
  differs: >-
    The abstract confirms the gate, the difficulty weight and the narrowing clip, but the formulas and constants are
    unverified. The gate shuts where the judge more than doubles the outcome's spread, as one that only agrees with the
    outcome never does. A group is saturated at a fixed mean outcome, not the highest so far. Standard deviations are the sample's,
    as in GRPO. Other rewards are centred and added to the advantage. Each batch is used for 4 updates, or the clip would
    never act.

needs: {unit_outcome: true, unit_rewards: {quality: true}}
rewards:
  - {name: outcome, weight: 0}
  - {name: quality, weight: 0}
  - {type: formula, name: judged, weight: 0, formula: outcome + quality}
  - type: formula
    name: judged_spread
    weight: 0
    formula: group_std(judged) / (group_std(outcome) + group_std(judged) + 1e-8)
  - type: formula
    name: judge_share
    weight: 0
    formula: if(judged_spread < most and group_mean(outcome) < saturated, judged_spread, 0)
    constants: {most: 0.67, saturated: 1}
  - type: formula
    name: difficulty
    weight: 0
    formula: if(group_mean(outcome) > low and group_mean(outcome) < high, middling, extreme)
    constants: {low: 0.25, high: 0.75, middling: 1.5, extreme: 0.5}
  # The baseline takes the group's mean off again. It is there so that the reward's curve shows progress.
  - type: formula
    name: blend
    formula: >-
      group_mean(outcome) + difficulty * (
      (1 - judge_share) * (outcome - group_mean(outcome)) / (group_std(outcome) + 1e-6) +
      judge_share * (judged - group_mean(judged)) / (group_std(judged) + 1e-6))
advantage: {type: group, scale: none}
losses:
  - {name: policy, type: clipped, widen: {reward: judge_share, reward_factor: -0.02}}
updates: {minibatches: 4}
