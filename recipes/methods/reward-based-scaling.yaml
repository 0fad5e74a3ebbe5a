# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "RBS: a reward model learns from unlabelled text, to prefer a text's own ending to those of other texts"
  paper: Scaling Reward Modeling without Human Supervision
  code: https://github.com/jingxuanf0214/rm-scaling
  demo: lab-rm
  fidelity: code
  needs: >-
    Texts, one to a row, as the `dataset` of the stage `rm`: a `text` column will do, and a prompt is joined to its
    reference completion. It changes that stage and the reward `quality`, and adds them where the recipe has none.
  differs: >-
    Each text meets three other endings, where the authors use all 31 of a batch: `--set stages.rm.replies.negatives=31`.
    They take a step for each text, and here one for each batch. Texts are cut a third of the way in, and are not
    chunked: those over `train.max_tokens` are left out.

stages:
  - name: rm
    type: reward-model
    replies: {form: continuations, negatives: 3}
    losses: [{type: bradley-terry, shrink: 0.01}]
rewards:
  - {type: model, name: quality, source: rm}
