"""Makes a random model and a random LoRA adapter from a config, and runs both, for test/support/family-cases.js.

Usage: families_peer.py <folder>... Reads request.json in each that has no result.json yet.
"""

import copy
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


def in_bfloat16(model):
    """A copy, as transformers loads one in bfloat16: its rotary frequencies stay in float32."""
    rounded = copy.deepcopy(model)
    for parameter in rounded.parameters():
        parameter.data = parameter.data.bfloat16()
    return rounded


def differentiate(model, folder, request):
    """Saves the gradients as a model, so that they get the names and shapes that weights have in files."""
    loss, log_probs, _ = run_batch(model.eval(), request)
    loss.backward()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    save(model, folder, request)
    return log_probs


def run_twice(model, folder, request):
    rounded = differentiate(in_bfloat16(model), folder.with_name(f"{folder.name}-bfloat16"), request)
    return {"float32": differentiate(model, folder, request), "bfloat16": rounded}


def answer(folder, request):
    torch.manual_seed(0)
    kind = getattr(transformers, request["config"]["architectures"][0])
    new = kind(kind.config_class.from_dict(request["config"]))
    randomise(new.parameters())
    for name, parameter in new.named_parameters():
        # A new head of a delta rule forgets almost all at each token, which would leave its state unchecked.
        if name.endswith("A_log"):
            parameter.data = torch.linspace(-4, 0, len(parameter)).bfloat16().float()
    save(new, folder / "model", request)

    def load():
        plain = {"attn_implementation": "eager", "experts_implementation": "eager"}
        return kind.from_pretrained(folder / "model", dtype=torch.float32, **plain)

    result = {"model": run_twice(load(), folder / "model-gradients", request)}
    settings = {"r": 3, "lora_alpha": 1.5, "target_modules": "all-linear", "task_type": "CAUSAL_LM"}
    adapted = peft.get_peft_model(load(), peft.LoraConfig(**{**settings, **request.get("lora", {})}))
    randomise(parameter for parameter in adapted.parameters() if parameter.requires_grad)
    save(adapted, folder / "adapter", request)
    result["adapter"] = run_twice(adapted, folder / "adapter-gradients", request)
    (folder / "result.part").write_text(json.dumps(result))
    (folder / "result.part").rename(folder / "result.json")


for path in map(Path, sys.argv[1:]):
    with open(path / "request.json") as file:
        # Test files that run at once ask for the same cases.
        fcntl.flock(file, fcntl.LOCK_EX)
        if not (path / "result.json").exists():
            answer(path, json.load(file))
