# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Router-R1: the model asks other models, and a right answer pays more the less it cost"
  paper: "Router-R1: Teaching LLMs Multi-Round Routing and Aggregation via Reinforcement Learning"
  code: https://github.com/ulab-uiuc/Router-R1
  demo: lab-routing
  fidelity: code
  needs: >-
    The tool `ask`, with the models to ask and their prices in `tools.ask.models`; the demo's are programs that stand in
    for LLMs. A prompt that asks for the answer between `<answer>` tags, and a main reward from 0 to 1, such as `{type: qa}`.
  differs: >-
    The authors train by PPO (`--set algorithm=ppo`); this keeps your algorithm. Their script gives cost no weight, and here
    it has 0.6 (`rewards.routed.constants.alpha`). Their calls stand in `<search>` tags, and their format also needs a
    `<think>` block (`rewards.well_formed.style=think-episode`).

needs: {unit_outcome: true}
tools:
  - {type: ask}
environment:
  tag: answer
  max_turns: 5
  observation_tokens: 600
  protocol: tags
  frame: "\n\n<information>{text}</information>\n\n"
rewards:
  - {name: outcome, weight: 0}
  - {type: format, name: well_formed, style: episode, weight: 0}
  - {type: cheapness, weight: 0}
  - type: formula
    name: routed
    formula: if(well_formed, if(outcome > 0, (1 - alpha) * outcome + alpha * cheapness, 0), -1)
    constants: {alpha: 0.6}
