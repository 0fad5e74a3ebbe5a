# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Blockwise advantages: the solution answers for its outcome, and the stated confidence only for its calibration"
  paper: Blockwise Advantage Estimation for Multi-Objective RL with Verifiable Rewards
  demo: lab-confident
  fidelity: interpreted
  needs: >-
    A prompt that asks for a last line such as `Confidence: 0.7`, and a main reward that reads past it and is 1 for right
    and 0 for wrong. For another form, set `rewards.stated.pattern` and `modifiers.blocks.marker`.
  differs: >-
    Follows others' notes on the paper. The second block's advantage is its negative Brier score, less the mean of those
    with the same outcome in the group. A completion with no confidence scores -1, and its only block takes both advantages.
    Blocks weigh alike in the loss through a factor on their advantages. `reward/brier` logs calibration; ECE is not measured.

needs: {binary_outcome: true}
rewards:
  - type: regex
    name: stated
    weight: 0
    pays: number
    pattern: '^Confidence: *(0(?:\.\d+)?|1(?:\.0+)?)\s*$'
    flags: m
    otherwise: -1
  - {type: formula, name: brier, weight: 0, formula: "if(stated < 0, -1, -(stated - outcome) ^ 2)"}
modifiers:
  - type: step-advantages
    name: blocks
    split: pattern
    marker: "^Confidence:"
    define: {weight: tokens / (steps * step_tokens)}
    scale: weight * (position == 1)
    add: weight * (position == steps) * (brier - alike_mean(brier, outcome, position == steps))
losses:
  - {name: policy, aggregate: sequence-mean}
