# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Secrets of RLHF II: a first reward model rates each pair's strength; a second swaps the worst, and takes the strengths as margins"
  paper: "Secrets of RLHF in Large Language Models Part II: Reward Modeling"
  demo: lab-rm
  fidelity: interpreted
  needs: >-
    Pairs of completions. It changes the stage `rm` and the reward `quality`, and adds them where the recipe has none: give `rm`
    its own `dataset` and `train`. It trains two reward models. The lab's labels are all right; to spoil some:
    `--set stages.rm.replies.flip=0.25`.
  differs: >-
    The paper averages ten models. Here ten heads share one trunk, each on half the pairs. The bar for a swap comes
    from the first 2,048 pairs trained on. The contrastive loss, which needs dropout, and MetaRM are left out.

stages:
  - name: rm
    type: reward-model
    scorer: {members: 10}
    losses: [{type: bradley-terry, share: 0.5}]
  - name: rm-cleaned
    like: rm
    scorer: {members: 1}
    losses: [{type: bradley-terry, share: 1, teacher: rm, flip: 0.1, strength_margin: 1, label_smoothing: 0.1}]
rewards:
  - {type: model, name: quality, source: rm-cleaned}
