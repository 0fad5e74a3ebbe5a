# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Weighted GRPO: trains on just two prompts, one that is rarely solved and one that is rarely failed"
  paper: "Beyond Variance: Prompt-Efficient RLVR via Rare-Event Amplification and Bidirectional Pairing"
  demo: lab
  fidelity: interpreted
  needs: >-
    Time for 32 completions to each of 64 problems before the first step (`sampler.samples` and `sampler.pool`), of which some
    must be hard for the model and some easy.
  differs: >-
    Only notes on the paper could be read: the bands, the pool and the penalty of 100 are recalled or chosen here. Both prompts come
    from one pool. Dividing by the group's standard deviation cancels the penalty, so it matters only without that, or
    beside other rewards, which it dwarfs.

sampler: {type: rare-outcomes}
rewards:
  - name: outcome
    constants: {penalty: 100}
    formula: if(score >= 0.5, 1, -penalty)
