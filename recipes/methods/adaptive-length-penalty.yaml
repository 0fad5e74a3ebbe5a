# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "A-DLP: a charge on each token, which grows while accuracy is above where it began and shrinks while it is below"
  paper: "Thinking Fast and Right: Balancing Accuracy and Reasoning Length with Adaptive Rewards"
  code: https://github.com/JinyanSu1/A-DLP
  demo: lab
  fidelity: code
  needs: A main reward that is 1 for right and 0 for wrong.
  differs: >-
    The accuracy to keep is the first step's, which is noisy in a small batch. The authors measure it beforehand:
    `--set rewards.token-cost.weight.target=0.62`. Their KL loss of 0.001 is left to your `algorithm.kl`.
    At their rate, kept here, the price is still too low to shorten the lab's completions after its 60 steps. At
    `rewards.token-cost.weight.rate=0.02` it overshoots, and accuracy falls far below the target before the price does.

needs: {binary_outcome: true}
rewards:
  - type: formula
    name: token-cost
    formula: -tokens
    weight: {type: lagrange, metric: outcome, initial: 0.001, rate: 0.001}
