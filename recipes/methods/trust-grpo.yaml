# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Trust-GRPO: a judge of the reasoning counts less in groups where it prefers wrong answers, and fades with time"
  paper: "SophiaVL-R1: Reinforcing MLLMs Reasoning with Thinking Reward"
  code: https://github.com/kxfan2002/SophiaVL-R1
  demo: lab-judged
  fidelity: code
  needs: >-
    A reward named `quality` that judges the reasoning from 0 to 1, such as a `judge` or a `model`; the demo's is the
    lab's exact step checker. A main reward from 0 to 1.
  differs: >-
    Every completion is judged. The authors' code gives 0 to those with an outcome below 0.2, which for a main reward of 0 or 1
    holds the trust at 1 (`rewards.thinking.constants.judge_wrong=0`), and skips groups that are all right or all wrong
    (`rewards.trusted.constants.judge_uniform=0`). The judge fades to 1/e over the stage, not over a set number of steps.
    The metric `reward/trust` shows how far it is believed. The demo's exact judge keeps it at about 1;
    `rewards.quality.noise.flip=0.3` lowers it.

needs: {unit_outcome: true, unit_rewards: {quality: true}}
rewards:
  - {name: quality, weight: 0}
  - type: formula
    name: thinking
    weight: 0
    formula: if(judge_wrong or outcome >= 0.2, quality, 0)
    constants: {judge_wrong: 1}
  - type: formula
    name: trust
    weight: 0
    formula: default(min(1, exp(group_mean(thinking, outcome >= 0.5) - group_mean(thinking, outcome < 0.5))), 1)
  - type: formula
    name: trusted
    weight: 0.3
    formula: trust * exp(-fade * progress) * thinking
    when: judge_uniform or (group_min(outcome) < 0.9 and group_max(outcome) > 0.1)
    constants: {fade: 1, judge_uniform: 1}
