"""Takes bitsandbytes' AdamW8bit through the gradients on stdin, and prints the weights and the decoded moments."""

import json
import sys

import bitsandbytes as bnb
import torch

# On the processor, float32 is rounded through a table that is coarser than the small codes. Float64 takes the nearest
# code, as on a GPU.
ops = bnb.backends.cpu.ops
quantize = ops._quant_blockwise_fp32_direct
ops._quant_blockwise_fp32_direct = lambda values, *rest: quantize(
    values.double(), *rest
)

case = json.load(sys.stdin)
adam = case["adam"]
weight = torch.nn.Parameter(torch.tensor(case["start"], dtype=torch.float32))
optimizer = bnb.optim.AdamW8bit(
    [weight],
    adam["lr"],
    (adam["beta1"], adam["beta2"]),
    adam["epsilon"],
    adam["weightDecay"],
)
for gradient in case["gradients"]:
    weight.grad = torch.tensor(gradient, dtype=torch.float32)
    optimizer.step()

state = optimizer.state[weight]
assert state["state1"].dtype == torch.uint8


def decoded(moment):
    scales = state[f"absmax{moment}"].repeat_interleave(256)[: len(weight)]
    return (state[f"qmap{moment}"][state[f"state{moment}"].long()] * scales).tolist()


print(
    json.dumps(
        {
            "value": weight.tolist(),
            "firstMoment": decoded(1),
            "secondMoment": decoded(2),
        }
    )
)
