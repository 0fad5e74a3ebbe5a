# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "SELAUR: a failed episode is paid for its uncertainty, so confident failures lose the most"
  paper: "SELAUR: Self Evolving LLM Agent via Uncertainty-aware Rewards"
  code: https://github.com/adoptedirelia/SELAUR-Self-Evolving-LLM-Agent-via-Uncertainty-aware-Rewards
  demo: lab-guessing
  fidelity: code
  needs: A main reward from 0 to 1. Episodes, or single completions, each of which is then one turn.
  differs: >-
    Has the authors' defaults, with their scale of 10 taken as 1 for a reward of 1. The reward comes at the episode's end,
    and its discount of 0.95 is chosen here. `top_prob` is the likeliest token's, which need not be the sampled one, and
    costs a pass of the policy. The result replaces the algorithm's advantage, so rewards on tokens, such as a KL shaper's,
    are lost. The transforms `neg` and `exp` and division by the deviation are left out.

needs: {unit_outcome: true}
modifiers:
  - type: step-advantages
    name: uncertainty
    split: turns
    constants: {bonus: 1, rho: 1, lambda: 0.95, gamma: 0.95, turn_share: 0.85, turn_weight: 1, least_success: 0}
    define:
      surprise: token_mean(-top_prob * log(top_prob))
      doubt: 1 - top_prob
      margin: token_mean(sigmoid(1 - log(top_prob / max(second_prob, 1e-30))))
      unsure: rho * (surprise + doubt + margin) / 3 + (1 - rho) * max(surprise, doubt, margin)
      smoothed: onward_sum(unsure, lambda) / onward_sum(1, lambda)
      succeeded: default(outcome, 0) >= 0.5
      paid: bonus * (not succeeded and batch_mean(succeeded, position == 1) > least_success)
      episode: reward + paid * rollout_mean(smoothed)
      turn: reward * gamma ^ (steps - position) + paid * turn_share * smoothed
    scale: 0
    add: episode - group_mean(episode) + turn_weight * (turn - alike_mean(turn, previous(observation)))
    log: {mean: rollout_mean(smoothed)}
