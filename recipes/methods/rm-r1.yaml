# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RM-R1: a judge is trained by GRPO to reason its way to the preferred completion of each pair"
  paper: "RM-R1: Reward Modeling as Reasoning"
  code: https://github.com/RM-R1-UIUC/RM-R1
  demo: lab-judging
  fidelity: interpreted
  needs: >-
    Preference pairs (`dataset.fields.chosen` and `rejected`), and room for two completions in `rollout.max_prompt_tokens`.
    Hold some out with `dataset.validation`, and `rlr eval` gives the accuracy in each order and the share of verdicts
    that survive a swap. It trains a judge, not a policy, and takes the place of your rewards.
  differs: >-
    The reward is the authors'; the prompt is worded anew, from a summary of theirs. Each pair is asked in both orders.
    The first stage, on a teacher's traces, is left out, as the authors do for a model that already reasons: add an
    `sft` stage if you have some.

algorithm: grpo
dataset:
  judging:
    mode: pairwise
    criteria: >-
      Which response is better? First decide what kind of question it is. If it takes reasoning, as mathematics and code
      do, solve it yourself and hold both responses against your solution. Otherwise write a rubric for this question,
      weigh its items, say why, and apply it to both. Neither order nor length is a merit.
replace: [rewards]
rewards:
  - {type: verdict, last: 80, formula: 2 * score - 1}
