# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "R1-Searcher++: the right episodes that search least earn a bonus, and what was looked up is learned by heart"
  paper: "R1-Searcher++: Incentivizing the Dynamic Knowledge Acquisition of LLMs via Reinforcement Learning"
  demo: lab-facts
  fidelity: interpreted
  needs: >-
    A tool such as `search`, a prompt that asks for the answer between `<answer>` tags, and a main reward of 0 or 1. The
    paper's is `{type: qa, match: contains, max_words: 10}`.
  differs: >-
    Written from a summary of the paper. The bonus uses the population variance of a group's calls. The cold start is your
    own `sft` stage. The authors train a model to rewrite episodes; here each call is replaced by its result, unless
    `losses.internalise.model` or `.server` names a rewriter. The demo's facts change with every episode, so learning them
    by heart cannot help there.

needs: {binary_outcome: true}
algorithm: reinforce++
rewards:
  - {type: format, name: well_formed, style: episode, formula: 2 * (score - 1)}
  - type: formula
    name: frugal
    formula: min(2 * (group_mean(calls ^ 2) - group_mean(calls) ^ 2), 2)
    when: outcome >= 1 and calls == group_min(calls, outcome >= 1)
losses:
  - {type: internalise, weight: 0.1}
