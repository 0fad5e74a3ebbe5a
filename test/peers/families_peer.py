"""Makes a random model and a random LoRA adapter from a config, and runs both, for test/support/family-cases.js.

Usage: families_peer.py <folder>... Reads request.json in each that has no result.json yet.
"""

import fcntl
import json
import sys
from pathlib import Path

import peft
import torch
import transformers
from transformers_peer import run_batch


def randomise(parameters):
    """To numbers that bfloat16 holds exactly. Gains and the like stay near their first values, which a family chooses."""
    for parameter in parameters:
        noise = torch.randint(-32, 33, parameter.shape) / 128
        parameter.data = (parameter.data + noise if parameter.dim() == 1 else noise).bfloat16().float()


def save(model, folder, request):
    model.save_pretrained(folder)
    for name, text in request["files"].items():
        (folder / name).write_text(text)


def differentiate(model, folder, request):
    """Saves the gradients as a model, so that they get the names and shapes that weights have in files."""
    loss, log_probs, _ = run_batch(model.eval(), request)
    loss.backward()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    save(model, folder, request)
    return log_probs


def answer(folder, request):
    torch.manual_seed(0)
    kind = getattr(transformers, request["config"]["architectures"][0])
    new = kind(kind.config_class.from_dict(request["config"]))
    randomise(new.parameters())
    save(new, folder / "model", request)

    def load():
        return kind.from_pretrained(folder / "model", dtype=torch.float32, attn_implementation="eager")

    result = {"model": differentiate(load(), folder / "model-gradients", request)}
    settings = {"r": 3, "lora_alpha": 1.5, "target_modules": "all-linear", "task_type": "CAUSAL_LM"}
    adapted = peft.get_peft_model(load(), peft.LoraConfig(**{**settings, **request.get("lora", {})}))
    randomise(parameter for parameter in adapted.parameters() if parameter.requires_grad)
    save(adapted, folder / "adapter", request)
    result["adapter"] = differentiate(adapted, folder / "adapter-gradients", request)
    (folder / "result.part").write_text(json.dumps(result))
    (folder / "result.part").rename(folder / "result.json")


for path in map(Path, sys.argv[1:]):
    with open(path / "request.json") as file:
        # Test files that run at once ask for the same cases.
        fcntl.flock(file, fcntl.LOCK_EX)
        if not (path / "result.json").exists():
            answer(path, json.load(file))
