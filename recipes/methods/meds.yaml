# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "MEDS: a wrong completion costs more the more often its problem has gone wrong in the same way"
  paper: "The Past Is Not Past: Memory-Enhanced Dynamic Reward Shaping"
  code: https://github.com/Linxi000/MEDS
  demo: lab-revisited
  fidelity: code
  needs: >-
    A checker that reads final answers, several epochs, and one more forward pass over the wrong completions. The paper samples
    16 rollouts a prompt.
  differs: >-
    The authors read the last 14 of 28 layers after `\boxed{`; here it is the later half of any model's, at the task's own
    cue. A problem keeps its latest 256 errors. Their higher upper clip is left to your recipe.

shapers:
  - {type: repeated-errors, kinds: layers, weight: 0.1, cap: 2}
