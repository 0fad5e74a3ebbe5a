# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Conservative ensembles: five reward models that differ in their seed, and a completion earns the worst of their scores"
  paper: Reward Model Ensembles Help Mitigate Overoptimization
  code: https://github.com/tlc4418/llm_optimization
  demo: lab-rm
  fidelity: code
  needs: >-
    Pairs of completions. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none: give `rm`
    its own `dataset` and `train`. It trains and holds five reward models.
  differs: >-
    This is WCO. For UWO: `--set rewards.quality.combine=penalised --set rewards.quality.caution=0.1`; the variance
    divides by one less than the members, as in the authors' PPO. Members are put on one scale by the first step's
    rollouts, where the authors use the training pairs. They advise a small KL penalty too, which is left to the recipe.
    On the lab, with none, it does not prevent over-optimisation; see reward-models.md.

stages:
  - {name: rm, type: reward-model}
  - {name: rm-2, like: rm, seed: 1002}
  - {name: rm-3, like: rm, seed: 1003}
  - {name: rm-4, like: rm, seed: 1004}
  - {name: rm-5, like: rm, seed: 1005}
rewards:
  - {type: model, name: quality, source: rm, ensemble: [rm-2, rm-3, rm-4, rm-5], standardize: z-score, combine: min}
