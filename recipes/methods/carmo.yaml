# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "CARMO: the judge writes criteria for each question, and then scores every completion against them"
  paper: "CARMO: Dynamic Criteria Generation for Context-Aware Reward Modelling"
  demo: lab-llm-judge
  fidelity: interpreted
  needs: >-
    A judge in `rewards.quality.model` or `.server`. The demo's is the lab's exact checker, standing in for an LLM, and
    writes the same criteria for every question.
  differs: >-
    The paper could not be checked. Five criteria are written from the question alone, and the score from 1 to 5 is the RL
    reward, where the paper makes preference pairs. A completion whose score cannot be read is left out. Distilling the judge is
    left out. `rewards.quality.mode=pairwise` gives the paper's comparison of two completions. Your main reward is only logged.

rewards:
  - {name: outcome, weight: 0}
  - {type: judge, name: quality, mode: score, write_criteria: 5, weight: 1}
