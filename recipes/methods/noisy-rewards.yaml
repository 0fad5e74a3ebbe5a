# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Noisy rewards: the main reward is flipped for 30% of the prompts, to see how much noise learning survives"
  paper: "The Climb Carves Wisdom Deeper Than the Summit: On the Noisy Rewards in Learning to Reason"
  code: https://github.com/trestad/Noisy-Rewards-in-Learning-to-Reason
  demo: lab
  fidelity: code
  needs: A main reward from 0 to 1.
  differs: >-
    The paper tries rates from 0 to 0.5, as `--grid rewards.outcome.noise.flip=0,0.3,0.5` does. A draw flips a whole group,
    as the authors' does; `noise.per=rollout` flips each completion alone. The paper's reward for reasoning phrases is the reward
    `phrases`, with a list of rlr's own: alone, and without this method, `--set 'rewards=[phrases]'`. To soften a reward model's false negatives with
    it, add it with `weight: 0` and give the model's reward `formula: "if(score < 0.5, min(1, score + 0.1 * phrases), score)"`.

needs: {unit_outcome: true}
rewards:
  - {name: outcome, noise: {flip: 0.3, per: group}}
