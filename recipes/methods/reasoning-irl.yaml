# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Inverse RL for reasoning: a discriminator learns what reference solutions look like, and pays every token"
  paper: Learning Reasoning Reward Models from Expert Demonstration via Inverse Reinforcement Learning
  code: https://github.com/fanconic/expert_reasoning
  demo: lab-solved
  fidelity: code
  needs: >-
    Reference solutions, in `dataset.fields.completion`. Memory for a second trained model, which under LoRA is an adapter.
    The main reward is only logged.
  differs: >-
    The discriminator is a copy of the policy with a head that starts at zero, where the authors use a smaller model. So
    the first step teaches the policy nothing. A corruption changes one digit or one operator. References weigh as much
    in its loss as all else together. The reference does not join the policy's group, and there is no reranking.
    Tokens are standardised by the group's last logits; another version of the authors' code takes each completion's mean logit.

rewards:
  - {name: outcome, weight: 0}
  - {type: discriminator, weight: 1, corruptions: 2, smoothing: 0.1}
modifiers:
  - type: step-advantages
    name: dense
    reward: discriminator
    constants: {gamma: 0.9, limit: 5}
    define:
      logit: clip(score, -limit, limit)
      z: (logit - group_mean(logit, position == steps)) / (group_std(logit, position == steps) + 1e-4)
    scale: 0
    add: onward_sum(z, gamma)
