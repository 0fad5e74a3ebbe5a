# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "SDPO: the policy learns from an average of itself that is shown a right rollout of the same prompt"
  paper: Reinforcement Learning via Self-Distillation
  code: https://github.com/lasgroup/SDPO
  demo: lab-shown
  fidelity: code
  needs: >-
    A model that can use a solution in its prompt, a main reward that is 1 for right and 0 for wrong, and memory for a
    second copy of the weights, or under LoRA of the adapter. To learn from groups with no right rollout, name a reward
    that gives a `reason`: `--set losses.policy.feedback=<reward>`.
  differs: >-
    The teacher's prompt is worded differently. A rollout that overruns the context under that prompt is left out, not
    cut. The stored advantages are GRPO's, and are not used, so a method that only changes advantages is refused beside it.

needs: {binary_outcome: true}
algorithm: grpo
losses:
  - {name: policy, type: distillation, teacher: average, rate: 0.05, solution: sibling, top: 100, mix: 0.5}
  - {name: kl, remove: true}
