# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "AEM: a turn's advantage is scaled up, whatever its sign, the surer the policy was of it"
  paper: "AEM: Adaptive Entropy Modulation for Multi-Turn Agentic Reinforcement Learning"
  demo: lab-guessing
  fidelity: interpreted
  needs: Episodes, or single completions, each of which is then one turn.
  differs: Follows others' notes on the paper, which give the formula and its constants.

modifiers:
  - type: step-advantages
    name: sureness
    split: turns
    constants: {lambda: 1, least_spread: 0.1}
    define:
      spread: group_max(entropy) - group_min(entropy)
      factor: exp(-lambda * (entropy - group_min(entropy)) / (spread + 1e-8))
    scale: if(spread < least_spread, 1, factor / group_mean(factor))
