# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "PRIME: a reward for every token, from a second model that learns only from outcomes"
  paper: Process Reinforcement through Implicit Rewards
  code: https://github.com/PRIME-RL/PRIME
  demo: lab
  fidelity: code
  needs: >-
    A main reward that is 1 for right and 0 for wrong. Memory for a second trained model and the reference, which under
    LoRA are adapters. Prompts that are solved 20% to 80% of the time: the others are dropped. Batches large
    enough for the second model to learn (watch `implicit/loss`), since its rewards are scaled up even while they are noise.
  differs: >-
    The second model takes one optimizer step on each batch, where the authors take one on each minibatch. A step samples
    at most three more times to fill its batch, and scores the rollouts that it drops too. The authors sample 4 rollouts
    a prompt.

needs: {binary_outcome: true}
rewards:
  - {type: implicit, weight: 0, beta: 0.05, lr_scale: 2}
rollout: {retries: 3}
filters:
  - {type: varied, by: outcome, mean: {min: 0.2, max: 0.8}}
advantage: {type: group, baseline: leave-one-out, scale: none}
modifiers:
  - {name: whiten, remove: true} # An algorithm's own would run first, and change the scale.
  - type: step-advantages
    name: implicit
    reward: implicit
    define:
      scaled: score / (batch_max(abs(onward_sum(score))) + 1e-6)
      size: group_sum(token == 1)
      centred: (size * scaled - group_sum(rollout_mean(scaled), token == 1)) / (size - 1)
    add: onward_sum(centred)
  - {type: whiten, name: whiten-returns}
