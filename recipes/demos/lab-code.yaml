about:
  title: A tiny model learns by GRPO to write small programs that pass their tests. Offline, with no sandbox.

stages:
  - name: base
    type: sft
    model:
      shape: {layers: 2, width: 48, heads: 3, mlp: 128, context: 256, rope_base: 1000, init_std: 0.08}
    dataset: lab-code-lessons
    given: [r]
    optimizer: {beta2: 0.98, weight_decay: 0.1}
    train: {steps: 1200, batch: 16, lr: 5.0e-3, warmup: 50, schedule: linear, checkpoint_every: 0}

model: base
dataset: lab-code
algorithm: grpo
rewards:
  - {type: tests}
rollout: {prompts: 16, group: 8, max_tokens: 16}
train: {steps: 60, lr: 3.0e-4}
eval: {bench: [lab-code]}

# Each option is a recipe of its own name. It extends lab-code, unless it says otherwise.
options:
  lab-code-tool:
    about:
      title: The tiny programmer may run a program before it answers, and some of its calls fail. Offline.
    dataset: lab-code-tool
    tools: [lab-run]
    environment: {max_turns: 5, frame: "<r>{text}</r>", describe_tools: false}
    rollout: {prompts: 8, max_tokens: 128}
    eval: {bench: [lab-code-tool]}

  lab-code-revise:
    about:
      title: The tiny programmer is shown a test that its program fails, and tries again. Offline.
    environment: {type: revise, max_turns: 3, turn_tokens: 32, frame: "<r>{text}</r>"}
    rollout: {prompts: 8, max_tokens: 192}

  lab-code-verify:
    about:
      title: The tiny programmer writes tests for its own program, and revises it. Only the outcome is paid. Offline.
    extends: lab-code-revise
    environment: {tests: written, max_turns: 6}
