"""Prints each model's or adapter's log-probabilities of some ids, for test/families/configs.test.js.

Usage: log_probs.py <ids as JSON> <folder>...
"""

import json
import sys
from pathlib import Path

import torch
from peft import AutoPeftModelForCausalLM
from transformers import AutoModelForCausalLM


def log_probs(folder, ids):
    loader = AutoPeftModelForCausalLM if Path(folder, "adapter_config.json").exists() else AutoModelForCausalLM
    model = loader.from_pretrained(folder, dtype=torch.float32).eval()
    logits = model(torch.tensor([ids])).logits[0, :-1]
    return logits.log_softmax(-1)[range(len(ids) - 1), ids[1:]].tolist()


print(json.dumps([log_probs(folder, json.loads(sys.argv[1])) for folder in sys.argv[2:]]))
