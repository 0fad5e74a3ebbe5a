# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "OREAL: one right and one wrong rollout a prompt, with tokens weighed by a reward model that trains alongside"
  paper: Exploring the Limit of Outcome Reward for Learning Mathematical Reasoning
  code: https://github.com/InternLM/OREAL
  demo: lab
  fidelity: code
  needs: >-
    A main reward that is 1 for right and 0 for wrong. Memory for a second trained model and the reference, which under
    LoRA are adapters. More than 10 steps, since those train only the reward model. The paper samples 16 rollouts a prompt.
  differs: >-
    Prompts are not repeated by a pass rate measured beforehand: repeat those rows in your data. The reward model's head
    starts at zero. Both signs use the clipped loss, whose gradient is the authors' when a batch is used once.

needs: {binary_outcome: true}
algorithm: grpo
rewards:
  - {name: outcome, weight: 2} # Right and wrong lie 2 apart, as +1 and -1 do.
advantage: {type: group, baseline: leave-one-out, scale: none}
modifiers:
  - {type: pairs}
  - {type: by-sign, name: sign-means, negative: 0.5, balance: true}
  - {type: token-credit, warmup: 10, lr_scale: 4}
losses:
  - {name: policy, aggregate: token-mean}
  - {type: kl, weight: 0.01, aggregate: token-mean}
