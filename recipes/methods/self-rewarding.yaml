# yaml-language-server: $schema=../../recipe.schema.json
about:
  title: "Self-Rewarding: rounds of DPO on the best and the worst completion, as the policy itself scores them"
  paper: Self-Rewarding Language Models
  demo: lab-judge
  fidelity: interpreted
  needs: >-
    A model that can already follow a judge's prompt, and memory for a second copy of its weights, or under LoRA of its
    adapter. The paper runs 2 rounds: set `algorithm.round` to half the steps.
  differs: >-
    It follows a summary of the paper, and words the five points anew. There is no first stage on demonstrations of
    judging: add an `sft` stage, as the demo does. The prompts are your data's, not the model's own. The judge samples
    with no top-p, and its accuracy is not measured each round. Your main reward is only logged.

algorithm: {type: iterative-dpo, beta: 0.1}
rollout: {group: 4, temperature: 0.7, top_p: 0.9}
rewards:
  - {name: outcome, weight: 0}
  - type: judge
    name: quality
    weight: 1
    model: policy
    server: null
    mode: score
    scale: {min: 0, max: 5}
    samples: 3
    unreadable: null
    temperature: 0.7
    criteria: >-
      Start from 0, and add a point for each of these that the response does. It bears on the question. It covers much of
      what was asked. It answers the heart of the question usefully. It is clear and complete, in an assistant's voice.
      It is what an expert would write.
