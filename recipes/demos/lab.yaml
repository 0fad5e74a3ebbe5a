about:
  title: A tiny model learns arithmetic chains from flawed demonstrations, then improves by GRPO. Offline.

stages:
  - name: base
    type: sft
    # At the usual init_std of 0.02, some seeds never learn the arithmetic.
    model:
      shape: {layers: 3, width: 96, heads: 4, mlp: 288, context: 512, rope_base: 1000, init_std: 0.06}
    dataset: lab
    # Small batches and weight decay learn it from about half the examples that batches of 32 need.
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 2200, batch: 16, lr: 2.0e-3, warmup: 100, schedule: linear, checkpoint_every: 500}

model: base
dataset: lab
algorithm: grpo
rewards:
  - {type: math}
rollout: {prompts: 16, group: 8, max_tokens: 64}
train: {steps: 60, lr: 1.0e-4}
eval: {bench: [lab]}

# Each option is a recipe of its own name. It extends lab, unless it says otherwise.
options:
  # Other kinds of training

  lab-sft:
    about:
      title: The lab's base model is fine-tuned on flawless solutions, with no RL. Offline.
    extends: lab-solved
    type: sft
    algorithm: null
    rewards: null
    rollout: null

  lab-dpo:
    about:
      title: The lab's tiny model improves by DPO, on pairs of a right and a wrong completion. Offline.
    type: dpo
    algorithm: null
    rewards: null
    rollout: null
    # At the usual beta of 0.1, accuracy gains much less.
    losses:
      - {type: preference, beta: 1}
    train: {steps: 60, batch: 16, lr: 2.0e-4, schedule: linear}

  lab-iterative-dpo:
    about:
      title: The lab's model improves by DPO on its own best and worst completions, in three rounds. Offline.
    algorithm: {type: iterative-dpo, round: 20, beta: 1}

  lab-rejection-sampling:
    about:
      title: The lab's model is fine-tuned on its own right completions, in three rounds. Offline.
    algorithm: {type: rejection-sampling, round: 20}
    train: {lr: 3.0e-4}

  # Other data

  lab-solved:
    about:
      title: The lab with flawless reference solutions, for methods that imitate them beside RL. Offline.
    dataset: lab-solved

  lab-revisited:
    about:
      title: The lab on 96 problems, each seen ten times, for methods that learn from a problem's past visits. Offline.
    dataset: {limit: 96}

  lab-few:
    about:
      title: The lab on 96 problems with groups of 2, so that each is seen many times and some go unsolved. Offline.
    dataset: {limit: 96}
    rollout: {group: 2}

  lab-mixed:
    about:
      title: The lab as a mix of two parts, one paid for right answers and the other for showing its working. Offline.
    dataset:
      mix:
        answers: {source: lab, limit: 5000}
        working: {source: lab, limit: 5000}
    rewards:
      - {name: math, datasets: [answers]}
      - {type: regex, name: shows-work, pattern: "=", datasets: [working]}

  # A model that is taught more first

  lab-shown:
    about:
      title: The lab with a model that is also taught on prompts that show a solution, for self-distillation. Offline.
    stages:
      - name: shown
        type: sft
        model: base
        dataset: {source: lab-shown, limit: 4800}
        train: {steps: 300, batch: 16, lr: 1.0e-3, warmup: 20, schedule: linear, checkpoint_every: 0}
    model: shown

  lab-confident:
    about:
      title: The lab with a model that ends each completion on a stated confidence, at first at random. Offline.
    stages:
      - name: stating
        type: sft
        model: base
        dataset: lab-confident
        train: {steps: 300, batch: 8, lr: 2.0e-3, warmup: 10, schedule: linear, checkpoint_every: 0}
    model: stating
    dataset: lab-confident
    # `math` would find no answer, as `A:` is not on the last line.
    replace: [rewards]
    rewards:
      - {type: regex, name: answer, pays: answer, pattern: '^A:(\d+)$', flags: m}
    rollout: {max_tokens: 80}
    eval: {bench: [lab-confident]}

  lab-effort:
    about:
      title: The lab with prompts that ask for an effort, and a model that has learned to read past the request. Offline.
    stages:
      # Only an rl stage asks for efforts. This one imitates the lab's demonstrations, and ignores its own rollouts.
      - name: asked
        type: rl
        model: base
        dataset: {source: lab, limit: 4800}
        algorithm: grpo
        advantage: returns
        rewards: [math]
        losses: [{name: policy, remove: true}, {type: imitation}]
        rollout: {prompts: 16, group: 1, max_tokens: 64, effort: {template: "{prompt}{percent}%"}}
        train: {steps: 300, lr: 1.0e-3, warmup: 20, schedule: linear, checkpoint_every: 0}
    model: asked
    rollout:
      effort: {template: "{prompt}{percent}%"}
    # The bench asks for no effort, which this model has come to expect. Training accuracy and length tell the story.
    eval: {bench: []}

  # Rewards that a program gives

  lab-hackable:
    about:
      title: The lab with a reward for brevity so large that guessing pays better than working. Offline.
    rewards:
      - {type: length, weight: 2}

  lab-judged:
    about:
      title: The lab with an exact checker of the working as the reward `quality`, for methods that need a judge. Offline.
    rewards:
      - {type: lab-steps, name: quality, weight: 0} # Only logged, until a method pays it.

  lab-weighted:
    about:
      title: The lab with a weighted sum of the answer and the working, for methods that combine rewards otherwise. Offline.
    extends: lab-judged
    rewards:
      - {name: outcome, weight: 0.7}
      - {name: quality, weight: 0.3}

  lab-tutored:
    about:
      title: The lab with flawless reference solutions, and an exact checker of the working as `quality` and `process`. Offline.
    extends: lab-solved
    rewards: # Only logged, until a method pays them.
      - {type: lab-steps, name: quality, weight: 0}
      - {type: lab-steps, name: process, weight: 0}

  lab-rubric:
    about:
      title: The lab with each problem's intermediate results as the terms of the reward `rubric`. Offline.
    extends: lab-solved
    rewards:
      - {type: mentions, name: rubric, terms: solution-numbers, weight: 0} # Only logged, until a method pays it.

  lab-llm-judge:
    about:
      title: The lab with a `judge` as the reward `quality`. No LLM answers it, but the lab's exact checker as a stand-in. Offline.
    rewards:
      - type: judge
        name: quality
        weight: 0 # Only logged, until a method pays it.
        # The stand-in writes the answers that a flawless LLM would, and they are read as an LLM's are. It ignores `criteria`.
        # For a real judge, add `model` or `server`.
        stand_in: true
        items: # For the modes `checklist` and `rubric`.
          - {id: shown, text: Does it show its working?, weight: 0.2}
          - {id: sound, text: Is every line of the working right?, weight: 0.5, needs: [shown]}
          - {text: Does the answer follow from the working?, weight: 0.3, needs: [sound]}

  lab-step-judge:
    about:
      title: The lab with a `judge` of each step as the reward `process`. The lab's exact checker stands in for an LLM. Offline.
    rewards:
      - type: judge
        name: process
        weight: 0 # Only logged, until a method turns its step scores into credit.
        stand_in: true # It ignores `criteria`. For a real judge, add `model` or `server`.
        mode: steps
        step_verdict: points
        criteria: >-
          Choose the principles that apply to the step: it takes the right facts from the question and the earlier steps; it is
          carried out correctly; it is a useful thing to do next. Give up to 2 points for each principle that you chose.

  # Rewards that are trained first

  lab-rm:
    about:
      title: The lab paid only by a weak reward model, which is trained first on pairs of completions. Offline.
    stages:
      - name: rm
        type: reward-model
        model: base
        dataset: {source: lab, limit: 1600}
        train: {steps: 100, batch: 16, lr: 5.0e-4, warmup: 10, schedule: linear, checkpoint_every: 0}
        eval: {limit: 200}
    replace: [rewards]
    rewards:
      - {type: model, name: quality, source: rm}
      - {type: kl, weight: 0} # Only logged, as reward/kl.

  lab-prm:
    about:
      title: The lab with a trained PRM as the reward `process`, for methods that need a score for each step. Offline.
    stages:
      - name: prm
        type: prm
        model: base
        dataset: {source: lab, limit: 5600}
        # Without variants it learns to spot guesses, and misses every slip. They are three wrong steps for each right one.
        labels: {from: checker, variants: 3}
        losses: [{type: score-label, wrong_weight: 0.33}]
        optimizer: {beta2: 0.98, weight_decay: 0.1}
        train: {steps: 700, batch: 8, lr: 8.0e-4, warmup: 30, schedule: linear, checkpoint_every: 0}
    rewards:
      - {type: model, name: process, source: prm, weight: 0} # Only logged, until a method pays it.
