# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "SuS: in a mixed group, a right completion earns a bonus for being unlike the other right ones, more so on hard problems"
  paper: "SuS: Strategy-aware Surprise for Intrinsic Exploration"
  code: https://github.com/mariklolik/sus
  demo: lab
  fidelity: interpreted
  needs: >-
    Memory for the reference model, unless `shapers.novel-successes.embedding=policy`. A problem with only one right way to
    write its solution leaves it little to tell apart.
  differs: >-
    It follows the authors' current code, which has replaced the method of the paper. They embed completions with a sentence
    encoder; here it is the starting model's mean hidden state, under which completions look more alike, so bonuses are smaller.
    Their format reward of 0.2 and KL term of 0.001 are left to your recipe.

shapers:
  - {type: novel-successes, weight: 0.1}
