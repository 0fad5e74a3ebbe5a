about:
  title: SmolLM2-135M-Instruct turns support tickets into JSON.

type: sft
model: HuggingFaceTB/SmolLM2-135M-Instruct
dataset:
  source: tickets.csv
  test: new-tickets.csv
  system: Reply with JSON that has the ticket's team (billing, shipping or repairs), product, order and urgent.
  template:
    prompt: "{ticket}"
    answer: '{"team": "{team}", "product": "{product}", "order": {order}, "urgent": {urgent}}'
    completion: "{answer}"
train: {epochs: 1, batch: 8, lr: 1.0e-4, warmup: 0.1, schedule: linear}
eval: {max_tokens: 48}
