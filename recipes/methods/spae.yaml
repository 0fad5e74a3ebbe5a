# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "SPAE: steps earn their rise in a potential of correctness and confidence, and checking a settled answer earns less"
  paper: "Step Potential Advantage Estimation: Harnessing Intermediate Confidence and Correctness for Efficient Mathematical Reasoning"
  code: https://github.com/cii030/SPAE-RL
  demo: lab
  fidelity: interpreted
  needs: >-
    Gold answers, a main reward of 0 or 1, and prompts that ask for the answer after the task's cue. If you change `split`,
    change it in `rewards.belief.steps` and in `rewards.certainty` alike. It logs `potential/solving_tokens`,
    `potential/checking_tokens` and `potential/right_to_wrong`, of the groups that it trains on.
  differs: >-
    The authors released only the scoring of forced answers; the advantage follows notes on the paper. Steps end at the task's separator,
    where the paper has a full stop and a blank line. The final answer's tokens are neither damped nor shaped.

needs: {binary_outcome: true}
algorithm: {type: dapo, overlong: 0}
rewards:
  - {type: answer-likelihood, name: belief, measure: mean-probability, steps: {}, weight: 0}
  - {type: continuations, name: certainty, measure: confidence, count: 5, forced: {max_tokens: 10}, weight: 0}
advantage: {type: group, scale: none}
modifiers:
  - type: step-advantages
    name: potential
    reward: belief
    constants: {alpha: 0.5, xi: 0.5, settled: 0.9}
    define:
      phi: 1.5 * score * certainty.step + 0.5 * score - certainty.step
      checks: earlier_sum(phi > settled)
      rise: phi - default(previous(phi), phi)
      boost: exp((rise - batch_min(rise)) / (batch_max(rise) - batch_min(rise)))
    scale: if(score is missing, 1, 1 - alpha * (1 - exp(-checks)))
    add: xi * (boost - batch_mean(boost))
    log:
      solving_tokens: rollout_sum(step_tokens, checks == 0 and not score is missing)
      checking_tokens: rollout_sum(step_tokens, checks > 0 and not score is missing)
      right_to_wrong: batch_mean(rollout_sum(phi > settled) > 0, outcome < 0.5 and token == 1)
  - {type: whiten}
