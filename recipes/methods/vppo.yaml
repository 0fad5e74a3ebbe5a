# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "VPPO: a wrong completion is still paid for what came before its first error"
  paper: "Save the Good Prefix: Precise Error Penalization via Process-Supervised RL to Enhance LLM Reasoning"
  demo: lab-prm
  fidelity: interpreted
  needs: A reward named `process` that scores each step from 0 to 1. A main reward that is 1 for right and 0 for wrong.
  differs: >-
    Follows a reader's notes on the paper. The paid prefix stops short of the error by a tenth of the completion, one of the
    paper's three rules; its best, the prompt's length, is `modifiers.prefix.define.cut=prompt_tokens`, and leaves nothing
    of a short completion. A wrong completion with no step below the threshold has no prefix. `modifiers.prefix.constants.floor=1`
    keeps a prefix's advantage from going below 0, as the paper does for instruction-tuned models.

needs: {binary_outcome: true, unit_rewards: {process: true}}
rewards:
  - {name: process, weight: 0}
advantage: {type: group, baseline: mean, scale: none}
modifiers:
  - {name: whiten, remove: true} # An algorithm's own would run first, and change the scale.
  - type: step-advantages
    name: prefix
    per: token
    constants: {alpha: 0.5, threshold: 0.8, floor: 0}
    define:
      cut: floor(tokens / 10)
      saved: outcome < 0.5 and token < default(rollout_min(token, score < threshold), 0) - cut
      bonus: alpha * saved - group_mean(rollout_mean(alpha * saved), token == 1)
    add: if(floor and saved, max(bonus, -advantage), bonus)
