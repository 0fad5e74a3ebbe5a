# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "AMFT: imitation and RL in one loss, with a share that follows entropy and a meta-gradient"
  paper: "AMFT: Aligning LLM Reasoners by Meta-Learning the Optimal Imitation-Exploration Balance"
  code: https://github.com/TSYJ-He/AMFT
  demo: lab-solved
  fidelity: interpreted
  needs: >-
    Reference solutions (`dataset.fields.completion`) within `rollout.max_tokens`. Its warm-up trains at an `sft` stage's
    default rate: see `--set stages.warm.train.lr`.
  differs: >-
    The released code is a skeleton, whose meta-gradient climbs the validation loss; here it climbs accuracy, and on
    training problems outside the step's batch, so that the validation problems stay held out.
    The target entropy is that of the first rollouts after the warm-up. The solutions imitated are those of the step's
    own problems, and RL is the recipe's algorithm. At the authors' rates, kept here, the share hardly leaves 0.8:
    `adapt: {cosine: true, meta_rate: 0.01}` lets the meta-gradient move it.

stages:
  - {name: warm, type: sft, train: {steps: 50}}
model: warm
losses:
  - type: imitation
    weight: 0.8
    complement: true
    adapt: {entropy_rate: 5.0e-4, meta_rate: 1.0e-4, every: 20}
