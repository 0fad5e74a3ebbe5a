# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "FaithRL: abstaining beats a wrong answer, and credit goes mostly to the steps that deserve it"
  paper: Learning to Reason Faithfully through Step-Level Faithfulness Maximization
  code: https://github.com/aintdoin/FaithRL
  demo: lab-prm
  fidelity: interpreted
  needs: >-
    A reward named `process` that scores a step at least 0.5 where the evidence supports it, such as a `judge` with
    `mode: steps`. A main reward that is 1 for right and 0 for wrong. A prompt that allows "I don't know".
  differs: >-
    Measure the starting model's shares of right and of wrong answers yourself, and set them as `right` and `wrong` in
    `rewards.truthful.constants`; both are 1 until then. `reward/truthful` over `wrong` is then the paper's THS. A step
    repeats the one before it if over 80% of their words are shared. The last step counts as the final answer. The lab's
    model never abstains.

needs: {binary_outcome: true}
rewards:
  - {name: outcome, weight: 0}
  - {name: process, weight: 0}
  - {type: regex, name: abstains, weight: 0, pattern: "I (?:don['’]t|do not) know.*\\s*$", flags: i}
  - type: formula
    name: truthful
    formula: if(outcome >= 0.5, wrong, if(abstains, 0, -right))
    constants: {right: 1, wrong: 1}
modifiers:
  - type: step-advantages
    name: faithful
    constants: {alpha: 0.75}
    define:
      faithful: default(score, 0) >= 0.5 and default(overlap, 0) <= 0.8
    scale: if(position == steps or faithful == (advantage > 0), 1, alpha)
