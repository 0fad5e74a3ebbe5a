# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "DIVER: a right completion earns a fading bonus for words and equations that its group's others lack"
  paper: Diversity-Incentivized Exploration for Versatile Reasoning
  code: https://github.com/NJU-RL/DIVER
  demo: lab
  fidelity: code
  needs: >-
    A main reward from 0 to 1.
    Completions of more than five words: shorter ones all count as wholly new. Equations are read from LaTeX delimiters, which the
    lab does not use.
  differs: >-
    This is the authors' mixed variant, with their caps. Their script's weights make the bonus 0, so 0.1 is chosen here, and it
    fades to 0 over the stage as in the paper, where the code ends it at step 100. Their higher upper clip is left to your recipe.

needs: {unit_outcome: true}
rewards:
  - {type: diversity, name: text-diversity, measure: text, when: outcome > 0, clip: {max: 0.91}, weight: {from: 0.1, to: 0}}
  - {type: diversity, name: equation-diversity, measure: equations, when: outcome > 0, clip: {max: 0.42}, weight: {from: 0.1, to: 0}}
