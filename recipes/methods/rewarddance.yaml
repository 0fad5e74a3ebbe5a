# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RewardDance: the reward is a trained judge's probability of yes, when asked if a completion beats the reference"
  paper: "RewardDance: Reward Scaling in Visual Generation"
  demo: lab-pairs-brief
  fidelity: interpreted
  needs: >-
    Preference pairs (`dataset.fields.chosen` and `rejected`), or others in `stages.judge.dataset.source`. Reference
    solutions (`dataset.fields.completion`, by default the chosen completions). Memory for the judge, a second model.
  differs: >-
    It follows the abstract, and judges text where the paper judges images. The judge starts as the policy, learns both
    orders of each pair, and gives no reasons. The reward is P(yes) among yes and no, averaged over both orders.
    `reward/quality_std`, within groups, shows the collapse that the paper reads as hacking. Your main reward is only logged.
    The demo stops after 8 steps: by step 30 the lab's tiny judge is hacked, and accuracy is near 0; see judges.md.

stages:
  - name: judge
    type: sft
    dataset:
      judging: {criteria: Is response_a better than response_b?, labels: ["yes", "no"], read: probabilities}
rewards:
  - {name: outcome, weight: 0}
  - {type: judge, name: quality, weight: 1, model: judge, server: null, mode: pairwise, against: solution, orders: both}
  - {type: formula, name: quality_std, formula: group_std(quality), weight: 0}
