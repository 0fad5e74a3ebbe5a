# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "VERL: a bonus for completions whose hidden states have a high or fast-rising effective rank"
  paper: "Beyond the Exploration-Exploitation Trade-off: A Hidden State Approach for LLM Reasoning in RLVR"
  code: https://github.com/hf618/VERL
  demo: lab
  fidelity: code
  needs: >-
    One more forward pass, and an eigenvalue problem for each prefix, on one core. For completions of thousands of tokens,
    raise the modifier's `stride`.
  differs: >-
    Every token of a completion gets the bonus, where the authors' code gives it only to the last (`tokens: last`). The stride
    is their 40 only if `rollout.max_tokens` is at least 320, and shorter below that.

modifiers:
  - {type: effective-rank, cap: 0.5, gain: 2, rate: 0.3}
