# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Reasoning Arena: where a group is all right or all wrong, a judge ranks its completions in a small tournament"
  paper: "Reasoning Arena: Trace Tournaments When Verifiable Rewards Fall Short"
  demo: lab-llm-judge
  fidelity: interpreted
  needs: >-
    A judge in `rewards.quality.model` or `.server`; the demo's is the lab's exact checker, standing in for an LLM. A main
    reward besides the judge, such as `math`, whose ties it breaks.
  differs: >-
    Follows summaries of the paper. Anchors are ranked by their mean result so far, and the fit sums over matches. A verdict
    that cannot be read is a tie, and a call that fails is left out of the fit. The paper's loss is `algorithm=cispo`, and its
    round robin `rewards.quality.against=group`. `reward/routed` is the share of groups that the judge sees.

rewards:
  - {type: formula, name: routed, weight: 0, formula: group_min(outcome) == group_max(outcome)}
  - type: judge
    name: quality
    weight: 1
    when: routed
    mode: pairwise
    against: anchors
    orders: random
    ranking: bradley-terry
    unreadable: 0.5
    criteria: Which response reasons more soundly? Gaps, guesses and errors count against it, and its length is no merit.
