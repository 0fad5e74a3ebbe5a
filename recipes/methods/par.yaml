# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "PAR: the reward is the reward model's probability that a completion beats the reference model's"
  paper: Reward Shaping to Mitigate Reward Hacking in RLHF
  code: https://github.com/PorUna-byte/PAR
  demo: lab-rm
  fidelity: code
  needs: A reward named `quality`, of the type `model`. It holds the reference model, which writes one more completion to each prompt.
  differs: >-
    One reference completion, which the paper finds enough, where the code has ten: `--set rewards.quality.baseline.samples=10`.
    They are sampled again at each visit, from the same seed, instead of being stored. The authors' charge for tokens
    beyond 300 and their running normalisations are left out. The metric `quality/raw` is the score before shaping.
    GRPO divides by the group's deviation, which undoes most of the flattening: on the lab it makes no clear difference.

rewards:
  - {name: quality, baseline: {samples: 1, transform: sigmoid}}
