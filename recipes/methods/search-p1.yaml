# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Search-P1: a judge pays for carrying out a plan or the reference steps without waste, and for nearly right answers"
  paper: "Search-P1: Path-Centric Reward Shaping for Stable and Efficient Agentic RAG Training"
  demo: lab-facts
  fidelity: interpreted
  needs: >-
    A judge, in the `model` or `server` of both `rewards.path` and `rewards.partial`; the demo's is a program that stands in
    for an LLM. A tool such as `search`, a column `reference_steps`, which the dataset hotpotqa has, and a main reward of 0
    or 1. A prompt that asks for a plan first, and for the answer between `<answer>` tags.
  differs: >-
    Follows a summary of the paper's formulas, with rlr's own prompts. The authors distil reference steps from a strong
    model's solutions; here they are a column. Plans are rated from 0 to 1, ratios are capped at 1, and the format weighs
    0.1. An answer of the judge's that cannot be read counts as 0.

needs: {binary_outcome: true}
rewards:
  - {name: outcome, weight: 0.6}
  - {type: judge, name: path, mode: path, stand_in: true, unreadable: 0, weight: 0.3}
  - {type: judge, name: partial, mode: partial, stand_in: true, unreadable: 0, weight: 0.6, when: outcome == 0}
  - {type: format, name: well_formed, style: episode, weight: 0.1}
