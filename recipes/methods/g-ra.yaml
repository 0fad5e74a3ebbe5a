# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "G-RA: the other rewards count only where the main reward passes, so that they cannot be farmed"
  paper: Stabilizing Long-term Multi-turn Reinforcement Learning with Gated Rewards
  demo: lab-hackable
  fidelity: interpreted
  needs: >-
    Other rewards to gate. Penalties are gated too, so give one `priority: 1` if a wrong completion should still pay it, with
    a `threshold` that it always meets. Where guesses are often right, a gated reward for brevity can still favour them.
  differs: >-
    The rule is from summaries of the paper, whose rewards for software repair are left out. Its outcome runs from -2 to
    10 and passes at 0, so that an honest failure keeps its other rewards: that is `rewards.outcome.threshold=0`. Here any
    score above 0 passes. For further levels, give the other rewards a `priority` between 0 and 1.

rewards:
  - {name: outcome, priority: 1}
