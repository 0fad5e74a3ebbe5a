# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "AdaGRPO: shorter successes earn more, the best are replayed, and hopeless prompts retire"
  paper: "MobileRL: Online Agentic Reinforcement Learning for Mobile GUI Agents"
  demo: lab-revisited
  fidelity: paper
  needs: A main reward that is 1 for right and 0 for wrong. More than two epochs before a prompt retires. The paper samples 16 rollouts a prompt.
  differs: >-
    Completions have one turn, so length is in tokens. The paper's two replay numbers are ambiguous: here a quarter of a step's
    rollouts may enter the buffer, and up to as many are added to a later step, each once, with no fresh one giving way. A success
    ends a run of failures. The paper's KL term of 0.001 is left to your recipe.

needs: {binary_outcome: true}
sampler: {type: learnable, visits: 2, in_a_row: true, cooldown: 3}
rewards:
  - name: outcome
    constants: {alpha: 1}
    formula: if(score > 0, score * (1 - alpha * (tokens - group_min(tokens, score > 0)) / tokens), score)
modifiers:
  - {type: replay, admit: 0.25, share: 0.25, size: 256}
  - {type: prune-negatives, ratio: 2}
