# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "TP-GRPO: a right completion is paid less for thoughts it had to repair, and a wrong one is blamed only for those it used"
  paper: "Good Learners Think Their Thinking: Generative PRM Makes Large Reasoning Model More Efficient Math Learner"
  demo: lab-step-judge
  fidelity: interpreted
  needs: >-
    A judge in `rewards.process.model` or `.server`. The demo's is the lab's exact checker, standing in for an LLM, which
    answers both questions with the steps that are wrong. A main reward that is 1 for right and 0 for wrong.
  differs: >-
    Follows a summary of the paper. Steps are cut at the task's separator and labelled in one call, where the paper has an
    LLM cut them and asks several times. The answer is what follows `</think>`, or else the last step. Where the judge's
    answer cannot be read, the advantage is GRPO's. Training is on-policy; the paper judges 50 steps' rollouts at once.

needs: {binary_outcome: true}
rewards:
  - type: judge
    name: process
    weight: 0
    mode: steps
    step_verdict: list
    criteria: >-
      The final answer is right, so do not solve the question again. Find where the response corrects itself. Which steps
      hold a mistake that it later repairs, or rely on one?
    criteria_if_wrong: >-
      The final answer is wrong; do not solve the question yourself. Which steps does that answer rest on? Leave out those
      that the response tried and then abandoned.
modifiers:
  - type: step-advantages
    name: thoughts
    constants: {alpha: 1}
    define:
      answering: position == steps or earlier_sum(text contains '</think>') > 0
      listed: score == 0
    scale: outcome > 0 or answering or listed
    add: -alpha * group_mean(outcome, token == 1) * (outcome > 0 and listed and not answering)
