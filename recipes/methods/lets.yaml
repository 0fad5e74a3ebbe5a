# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "LeTS: a search gets more credit, or less blame, for retrieving something new or what a better episode did"
  paper: "LeTS: Learning to Think-and-Search via Process-and-Outcome Reward Hybridization"
  code: https://github.com/Cheungki/LeTS
  demo: lab-facts
  fidelity: code
  needs: >-
    A tool such as `search`, a prompt that asks for the answer between `<answer>` tags, and a main reward from 0 to 1. The
    authors' is `{type: qa, match: f1}`.
  differs: >-
    The authors' format also needs a `<think>` block (`rewards.well_formed.style=think-episode`) and a box in the answer.
    Their script rescales by a `strength` of 1, which can turn an advantage's sign; here it is 0.1
    (`modifiers.rescale.constants.strength`). As in their code, an episode with fewer than two searches is left alone.

needs: {unit_outcome: true}
rewards:
  - {name: outcome, weight: 0}
  - {type: format, name: well_formed, style: episode, weight: 0}
  - {type: formula, name: formed_outcome, formula: well_formed * (0.1 + 0.9 * outcome)}
  - {type: retrieval-overlap, name: overlap_score, weight: 0, when: well_formed > 0}
modifiers:
  - type: step-advantages
    name: rescale
    reward: overlap_score
    constants: {strength: 0.1}
    define: {z: (score - rollout_mean(score)) / (rollout_std(score) + 1e-6)}
    scale: 1 + if(advantage < 0, -strength, strength) * z
