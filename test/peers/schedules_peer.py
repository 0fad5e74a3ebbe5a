"""Prints transformers' warm-up steps and learning rates for each case in the JSON argument."""

import json
import sys
from types import SimpleNamespace

import torch
from transformers import TrainingArguments, get_scheduler

NAMES = {"constant": "constant_with_warmup", "linear": "linear", "cosine": "cosine_with_min_lr"}


def rates_of(case):
    warmup = TrainingArguments.get_warmup_steps(SimpleNamespace(warmup_steps=case["warmup"]), case["steps"])
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=case["lr"])
    extra = {"min_lr": case["min_lr"]} if case["schedule"] == "cosine" else None
    scheduler = get_scheduler(NAMES[case["schedule"]], optimizer, warmup, case["steps"], extra)
    rates = []
    for _ in range(case["steps"]):
        rates.append(scheduler.get_last_lr()[0])
        optimizer.step()
        scheduler.step()
    return {"warmup": warmup, "rates": rates}


print(json.dumps([rates_of(case) for case in json.loads(sys.argv[1])]))
