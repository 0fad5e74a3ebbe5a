# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "GRM: the reward model's trunk also goes on learning to write the chosen completions, so that its features stay general"
  paper: Regularizing Hidden States Enables Learning Generalizable Reward Model for LLMs
  code: https://github.com/YangRui2015/Generalizable-Reward-Model
  demo: lab-rm
  fidelity: code
  needs: >-
    Pairs of completions. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none: give `rm`
    its own `dataset` and `train`.
  differs: >-
    The head is linear, which is an option of the authors' code; their default has a hidden layer. The language head is
    frozen only under LoRA. Their other regularisers are the `objective` of the loss `reply-likelihood`.

stages:
  - name: rm
    type: reward-model
    losses:
      - {type: bradley-terry, weight: 0.99}
      - {type: reply-likelihood, weight: 0.01, objective: sigmoid, beta: 0.1}
rewards:
  - {type: model, name: quality, source: rm}
