# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "B-STaR: rounds of rejection sampling, at the temperature and threshold that keep the most right completions"
  paper: "B-STaR: Monitoring and Balancing Exploration and Exploitation in Self-Taught Reasoners"
  code: https://github.com/hkust-nlp/B-STaR
  demo: lab-tutored
  fidelity: code
  needs: >-
    A main reward that is 1 for right and 0 for wrong, and step scores as the reward `process`. Reference solutions, or
    `--set rollout.reference=false`. A round's first step samples 16 times as much as the
    others. The authors sample 64 completions a prompt, in 9 rounds of 500 steps.
  differs: >-
    Temperatures are tried on the prompts of a round's first step, not on a set of their own, and the threshold is
    chosen anew for each step's batch. A prompt that keeps nothing has a balance of 0, where the code leaves it out. The
    reference solution is scored like any completion, and so is a completion with no answer. Repeats are dropped before the cap.

needs: {binary_outcome: true}
algorithm: {type: rejection-sampling, only_right: false}
rollout: {type: balanced, count: 64, fill: 3.55, balance: 8, reference: true}
rewards:
  - {name: outcome, weight: 1}
  - {name: process, weight: 0.2, formula: process.min}
filters:
  - {name: best, count: 64, fill: 3.55, balance: 8}
