# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "DNO: rounds of DPO on every clear win among the policy's completions and a teacher's"
  paper: "Direct Nash Optimization: Teaching Language Models to Self-Improve with General Preferences"
  demo: lab-tutored
  fidelity: paper
  needs: >-
    A judge from 0 to 1 as the reward `quality`, and a teacher's completions as reference solutions
    (`dataset.fields.completion`). Memory for a second copy of the weights, or under LoRA of the adapter. The paper runs
    3 rounds: set `algorithm.round` to a third of the steps. Other rewards that are paid shift the points.
  differs: >-
    The judge is yours, and need not see the six completions side by side. Its score is rounded to 1 to 6 points. A completion in
    which over half the runs of 4 words repeat gets none. Earlier rounds are rehearsed by the group, not by the pair.
    The run ends with the last round, not the best: see `eval.every`.

needs: {unit_rewards: {quality: true}}
algorithm: iterative-dpo
rollout: {group: 5, temperature: 0.7, top_p: 0.95, reference: true}
rewards:
  - {name: outcome, weight: 0}
  - {type: repetition, name: looping, ngram: 4, unit: words, weight: 0}
  - {name: quality, weight: 1, formula: "floor(1.5 + 5 * score)", when: looping >= -0.5}
modifiers:
  - {type: rehearse, share: 0.3, decay: 0.5}
losses:
  - {name: policy, all_pairs: {least_chosen: 5, gap: 1, reference_gap: 2}}
