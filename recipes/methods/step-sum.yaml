# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Summed step scores: the plainest use of a PRM, which pays for padding. It is the baseline of clip-delta"
  paper: On Designing Effective RL Reward at Training Time for LLM Reasoning
  demo: lab-prm
  fidelity: interpreted
  needs: A reward named `process` that scores each step from 0 to 1.
  differs: >-
    The sum joins the rollout's reward, and the recipe's own algorithm takes it from there; the paper pays each step where
    it ends, under PPO. Expect completions to grow by needless right steps.

needs: {unit_rewards: {process: true}}
rewards:
  - {name: outcome, weight: 5}
  - {name: process, weight: 1, formula: process.sum}
