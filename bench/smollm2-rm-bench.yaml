# yaml-language-server: $schema=../recipe.schema.json
about:
  title: SmolLM2-135M-Instruct becomes a reward model under LoRA, on the short pairs of RM-Bench's chat set.
  needs: >-
    `data/chat_filtered.json` from https://github.com/THU-KEG/RM-Bench, in the working folder or named with
    `--set dataset.source=<file>`. For pairs of your own, replace `dataset`.

type: reward-model
model: HuggingFaceTB/SmolLM2-135M-Instruct
lora: { rank: 8 }
dataset:
  source: chat_filtered.json
  # Each row has three styles of its two completions, and the first is the shortest.
  fields: { chosen: chosen.0, rejected: rejected.0 }
  test: 49
scorer: { init_std: 0 }
losses: [{ type: bradley-terry, center: 0.01 }]
train: { steps: 20, batch: 8, lr: 5.0e-4, warmup: 2, schedule: linear, max_tokens: 512 }
