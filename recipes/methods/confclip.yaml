# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "ConfClip: a completion earns its own confidence if it is right, and loses it if it is wrong"
  paper: "ConfClip: Confidence-Weighted and Clipped Reward for Reinforcement Learning in LLMs"
  demo: lab
  fidelity: interpreted
  needs: >-
    A main reward that is 1 for right and 0 for wrong. Where `confidence/floored` stays near 1, the reward is a plain
    +0.8 or -0.8: lower `rewards.confidence.floor`.
  differs: >-
    Only the abstract and a summary could be read. They confirm a clipped product of confidence and correctness, but not
    the geometric mean or the floor. An empty completion has the confidence of its stop token.

needs: {binary_outcome: true}
rewards:
  - {name: outcome, formula: "if(score >= 0.5, confidence, -confidence)"}
  - {type: confidence, floor: 0.8, weight: 0}
