# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "e1: each prompt asks for an effort, and a right completion is paid only within that share of its group's usual length"
  paper: "e1: Learning Adaptive Control of Reasoning Effort"
  demo: lab-effort
  fidelity: interpreted
  needs: >-
    A model that can read the request in `rollout.effort.template`, and right replies that vary in length. Benches do not
    ask for an effort: put the sentence in your own prompts to use the trained model.
  differs: >-
    Only summaries of the paper could be read. They confirm the gate, but not the range of efforts, the wording, or that
    the usual length is that of the right completions. Length is the whole completion's. The hard gate often pays a whole group
    nothing: `--set rewards.outcome.constants.softness=0.1` makes it a sigmoid, which is not in the paper.
    The lab's right workings are all of one length, so only lucky guesses pass the hard gate: its demo learns to guess.

rollout: {effort: {}}
rewards:
  - name: outcome
    constants: {softness: 0}
    formula: >-
      if(score <= 0, score, score * if(softness > 0,
      sigmoid((row.effort - tokens / group_mean(tokens, score > 0)) / softness),
      tokens / group_mean(tokens, score > 0) < row.effort))
