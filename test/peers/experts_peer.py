"""Runs mixtures of experts in transformers and PEFT, for test/nn/experts.long.test.js.

Usage: experts_peer.py <folder>. Reads request.json there, and writes result.json and two models.
"""

import json
import sys
import warnings
from pathlib import Path

import peft
import torch
import transformers
from transformers_peer import run_batch


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def save(model, folder, request, **options):
    model.save_pretrained(folder, **options)
    for name, text in request["files"].items():
        (folder / name).write_text(text)


def hook_routers(model, hook):
    for layer in model.model.layers:
        if hasattr(layer.mlp, "gate"):
            layer.mlp.gate.register_forward_hook(hook)


def with_forced_routes(folder, request):
    """The later model, along the routes that the earlier one takes."""
    routes, earlier, later = [], load(request["earlier"]), load(request["later"])
    save(earlier, folder / "fused", request, save_original_format=False)
    hook_routers(earlier, lambda _router, _input, output: routes.append(output[2]))
    run_batch(earlier, request)

    def force(router, _input, output):
        logits, chosen = output[0], routes.pop(0)
        weights = logits.softmax(-1).gather(-1, chosen)
        return logits, weights / weights.sum(-1, keepdim=True) if router.norm_topk_prob else weights, chosen

    hook_routers(later, force)
    loss, log_probs, _ = run_batch(later, request)
    loss.backward()
    for parameter in later.parameters():
        parameter.data = parameter.grad
    save(later, folder / "gradients", request)
    return log_probs


def with_adapter(request, base, adapter):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")
        return run_batch(peft.PeftModel.from_pretrained(load(base), adapter).eval(), request)[1]


place = Path(sys.argv[1])
asked = json.loads((place / "request.json").read_text())
adapted = [with_adapter(asked, *pair) for pair in asked["adapters"]]
(place / "result.json").write_text(json.dumps({"forced": with_forced_routes(place, asked), "adapted": adapted}))
