# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "An LLM as a proxy reward: a frozen judge says yes or no to whether the completion meets an objective put in words"
  paper: Reward Design with Language Models
  demo: lab-llm-judge
  fidelity: interpreted
  needs: >-
    A judge in `rewards.quality.model` or `.server`, and your objective in `rewards.quality.criteria`, as a question with or
    without explained examples. The demo's judge is the lab's exact checker, standing in for an LLM.
  differs: >-
    The paper's episodes are games; here one is a completion. An answer that cannot be read is a missing reward, unless
    `rewards.quality.unreadable=0`. For a small judge, `rewards.quality.read=probabilities` pays P(yes) / (P(yes) + P(no)).
    Your main reward is only logged, and `reward/agreement` shows how often the judge agrees with it: always, if the
    judge is your only reward.

needs: {unit_outcome: true}
rewards:
  - {name: outcome, weight: 0}
  - {type: judge, name: quality, mode: yes-no, weight: 1}
  - {type: formula, name: agreement, weight: 0, formula: 1 - abs(quality - outcome)}
