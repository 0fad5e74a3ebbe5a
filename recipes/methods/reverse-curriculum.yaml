# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "R3: completions start from the first steps of a reference solution, so that hard problems give a signal"
  paper: Training Large Language Models for Reasoning through Reverse Curriculum Reinforcement Learning
  code: https://github.com/WooooDyy/LLM-Reverse-Curriculum-RL
  demo: lab-solved
  fidelity: code
  needs: >-
    Reference solutions of several steps (`dataset.fields.completion`), in a style that the model can continue. Benches give no
    help, so judge a run by them or by the metric `given/0`, and not by `accuracy`.
  differs: >-
    The authors train with PPO and a KL penalty; here the algorithm is your recipe's, and a group shares one start. For theirs, set
    `algorithm={type: ppo, kl: 0.05}`. Starts are drawn at each visit rather than listed as rows. `rollout.order=staged` gives the
    paper's weaker variant.

needs: {unit_outcome: true}
rollout: {type: from-reference, order: mixed, starts: 5}
rewards:
  - {type: format, name: answered, weight: 0.2, when: outcome <= 0}
