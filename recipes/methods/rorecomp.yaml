# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RoRecomp: short right and long wrong completions are trained on first, and the rest ever less often"
  paper: "RoRecomp: Enhancing Reasoning Efficiency via Rollout Response Recomposition in Reinforcement Learning"
  demo: lab
  fidelity: interpreted
  needs: A main reward that tells right from wrong, and completions that vary in length.
  differs: >-
    Only reviews of the paper could be read. They confirm the design, but not its numbers. Advantages come from the whole group and
    stay fixed, and a batch of the rest that draws no update is dropped. The rest are stored without advantages, since the step
    that sampled them did not train on them.

modifiers:
  - {type: short-first, share: 0.8, floor: 0.2}
