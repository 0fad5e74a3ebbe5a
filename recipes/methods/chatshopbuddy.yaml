# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "ChatShopBuddy: quality counts once the answer is right, brevity once the quality is high, and half of each group is kept"
  paper: "ChatShopBuddy: Towards Reliable Conversational Shopping Agents via Reinforcement Learning"
  demo: lab-judged
  fidelity: interpreted
  needs: >-
    A reward named `quality` that judges the reasoning from 0 to 1, such as a `judge` or a `model`; the demo's is the
    lab's exact step checker. A main reward that is 1 for right and 0 for wrong. The paper samples 16 rollouts a prompt.
  differs: >-
    Only the abstract and summaries could be read, so the formula, its constants and the draw from thirds are chosen here.
    Efficiency is the completion's brevity, where the paper judges the use of tools. The judge also scores wrong completions.

needs: {binary_outcome: true, unit_rewards: {quality: true}}
rewards:
  - {name: quality, weight: 0.5, when: outcome > 0}
  - {type: length, name: efficiency, weight: 0.05, when: outcome > 0 and quality >= least, constants: {least: 0.7}}
filters:
  - {type: stratified, share: 0.5}
