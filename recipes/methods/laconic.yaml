# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "LACONIC: a multiplier charges long completions just enough to hold their mean length to a budget"
  paper: "LACONIC: Length-Aware Constrained Reinforcement Learning for LLM"
  code: https://github.com/Debugger001/Length-Aware-LLM
  demo: lab
  fidelity: interpreted
  needs: >-
    Nothing, for a budget of three quarters of the first step's mean length. To name your own:
    `--set rewards.budget.tokens=500`. The metric `weight/budget` is the multiplier.
  differs: >-
    The authors' multiplier moves at a rate of 0.002 and stops at 0.1, which suits long runs where brevity is nearly free.
    Here it can outbid a right answer, so the budget holds even where that costs accuracy, and a `lookahead` damps its
    swings. For theirs: `--set 'rewards.budget.weight={type: lagrange, metric: reward/budget, target: 0, rate: -0.002, max: 0.1}'`.
    Their code's cap of 0.4 on the charge, and its 0.1 for reaching the token limit, are left out. Among rollouts of equal
    reward, dividing by the group's deviation makes any multiplier a full-size signal: `advantage.scale=none` avoids that.
    On the lab, where only the working is long, the default budget costs all that training would have gained, and more.

rewards:
  - type: budget
    clip: {max: 0}
    # The reward's raw mean is 1 - length / budget, so the multiplier rises while that is negative.
    weight: {type: lagrange, metric: reward/budget, target: 0, rate: -0.6, lookahead: 25, max: 6}
