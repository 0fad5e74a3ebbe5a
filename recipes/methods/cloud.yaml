# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "CLoud: the reward model writes a critique of each completion before its head scores it"
  paper: Critique-out-Loud Reward Models
  code: https://github.com/zankner/CLoud
  demo: lab-pairs
  fidelity: code
  needs: >-
    Preference pairs with a critique of each completion, in the columns `chosen_feedback` and `rejected_feedback` (see
    `stages.critic.dataset.judging.critiques`). Memory for a second model. To average several sampled critiques, set
    `rewards.quality.critiques`.
  differs: >-
    The head is linear, not two layers. The question and the completion are shown in one user's turn, in rlr's words, and the
    critique is the answer to it. The model's own critiques are sampled as training goes, by a frozen copy. Your main
    reward is only logged.

stages:
  - {name: critic, type: sft, dataset: {judging: {mode: critique}}}
  - name: critiquing
    type: reward-model
    model: critic
    scorer: {critique: {}}
    losses: [{type: cross-entropy, weight: 1.25}]
rewards:
  - {name: outcome, weight: 0}
  - {type: model, name: quality, weight: 1, source: critiquing}
