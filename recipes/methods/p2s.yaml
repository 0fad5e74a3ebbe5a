# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "P2S: where a whole group is wrong, reasoning earns how well it leads into a gold chain of reasoning"
  paper: "P2S: Probabilistic Process Supervision for General-Domain Reasoning Question Answering"
  demo: lab
  fidelity: interpreted
  needs: >-
    Gold answers, and prompts that ask for the answer after the task's cue or `rewards.path.cue`. An all-wrong group costs
    about 15 scoring passes, or 3 with `rewards.path.chunks=2`. `rewards.path.chain=reference` takes the gold chain from
    your reference solutions. To pay only for the format in the first steps, set `rewards.tiered.constants.warmup`.
  differs: >-
    It follows a summary of the paper, which gives no constants. A malformed completion earns 1 less than its group's lowest
    score or than 0, so that it stays the worst without a floor on the others. The lab's model reads no instructions, so
    there the gold chain is the best of those written without being told the answer.

needs: {unit_outcome: true, all_wrong_groups: true}
rewards:
  - {name: outcome, weight: 0}
  - {type: format, name: declared, weight: 0}
  - {type: path-faithfulness, name: path, chunks: 4, candidates: 4, when: group_max(outcome) < 0.5, weight: 0}
  - type: formula
    name: tiered
    constants: {warmup: 0}
    formula: >-
      if(declared == 0, min(0, default(group_min(path), 0)) - 1,
      if(step <= warmup, 0, if(group_max(outcome) >= 0.5, outcome, path)))
