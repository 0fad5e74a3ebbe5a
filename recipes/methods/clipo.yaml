# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "CLIPO: a right rollout is charged for being unlike the other right ones, by a contrastive head that trains alongside"
  paper: "CLIPO: Contrastive Learning in Policy Optimization Generalizes RLVR"
  code: https://github.com/Qwen-Applications/CLIPO
  demo: lab
  fidelity: code
  needs: >-
    A main reward that is 1 for right and 0 for wrong, one more forward pass, and more than 14 steps, since those only
    train the head. The paper samples 16 rollouts a prompt.
  differs: >-
    While the head warms up the policy learns from the plain reward, where the authors hold it still. Hidden states are
    those of the positions that predict the completion's tokens. The charge shows in the stored advantages, and not in the
    stored reward. The settings are those for GSM8K; for MATH the authors use `size: 2048` and `warmup: 58`.
    The lab's right rollouts are mostly identical, so there it changes little.

needs: {binary_outcome: true}
shapers:
  - {type: contrastive, weight: 0.2, cap: 0.5, temperature: 0.05, size: 512, warmup: 14}
