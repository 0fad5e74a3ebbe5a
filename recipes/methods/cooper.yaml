# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Cooper: a verifier that sees the gold answer pays the policy, and goes on learning from the rollouts that the checker accepts"
  paper: "Cooper: Co-Optimizing Policy and Reward Models in Reinforcement Learning for Large Language Models"
  code: https://github.com/ZJU-REAL/cooper
  demo: lab-rm
  fidelity: interpreted
  needs: >-
    Problems with answers. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none;
    give your own main reward `weight: 0` to be paid by the verifier alone. The verifier's optimizer is held beside the
    policy's. The frozen control is `--set rewards.quality.update=null`.
  differs: >-
    The authors have a second model write each wrong completion. Here it is the right one with a digit, or a choice's letter,
    of its final answer changed; for other answers, `--set rewards.quality.update.negatives=wrong`. The verifier first
    learns from the starting model's completions, rated by the checker. Their KL penalty is left to the recipe.

stages:
  - name: rm
    type: reward-model
    scorer: {template: "{prompt}\nGold: {answer}\n"}
    replies: {form: rated, samples: 4}
rewards:
  - {type: model, name: quality, source: rm, probability: true, update: {lr: 1.0e-5, negatives: corrupted}}
