# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Atom-Searcher: the reward moves from the reasoning to the outcome as training goes on, and bad format earns -1"
  paper: "Atom-Searcher: Enhancing Agentic Deep Research via Fine-Grained Atomic Thought Reward"
  demo: lab-judged
  fidelity: interpreted
  needs: >-
    A reward named `quality` that judges the reasoning from 0 to 1, such as a `judge` or a `model`; the demo's is the
    lab's exact step checker. The format is a declared answer, unless your recipe has a `format` reward of another style.
  differs: >-
    Only the reward's schedule is here, and its constants are unverified. Search is left out, and so is the fine-tuning
    that teaches tagged units of thought, for which you can add an earlier `sft` stage. The paper's main reward is `f1`.

needs: {unit_rewards: {quality: true}}
rewards:
  - {name: outcome, weight: {from: 0.5, to: 1}}
  - {name: quality, weight: {from: 0.5, to: 0}}
  - {type: format, priority: 2, formula: score - 1, weight: 1}
