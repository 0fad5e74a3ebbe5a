"""Runs models in PyTorch transformers, for test/families/transformers.test.js.

Usage: transformers_peer.py <folder>... Reads request.json in each, and writes result.json, gradients.safetensors
and, if asked, the model as transformers or PEFT saves it. `npm run gpu-check` also names a `device`, and asks for
`autocast`: how far bfloat16 takes transformers from its own float32.
"""

import contextlib
import copy
import json
import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from torch.nn.attention import SDPBackend, sdpa_kernel


def run_batch(model, request):
    """The loss, and each sequence's log-probabilities, with the sequences run one at a time."""
    loss, log_probs, largest_logit = 0, [], 0
    for sequence in request["sequences"]:
        context, tokens = sequence["context"], sequence["tokens"]
        logits = model(torch.tensor([context + tokens], device=model.device)).logits[0, len(context) - 1 : -1]
        logits = logits.float() / request["temperature"]
        distribution = logits.double().log_softmax(-1)
        chosen = distribution[range(len(tokens)), tokens]
        entropies = -(distribution.exp() * distribution).sum(-1)
        coefficients = torch.tensor(sequence["coefficients"], dtype=torch.float64, device=model.device)
        loss = loss + coefficients[:, 0] @ chosen + coefficients[:, 1] @ entropies
        log_probs.append(chosen.tolist())
        largest_logit = max(largest_logit, logits.abs().max().item())
    return loss, log_probs, largest_logit


def optimise(model, trained, request):
    """The loss and the gradient's norm before each step."""
    settings = request["optimizer"]
    matrices = [parameter for parameter in trained.values() if parameter.dim() > 1]
    gains = [parameter for parameter in trained.values() if parameter.dim() == 1]
    groups = [{"params": matrices, "weight_decay": settings["weightDecay"]}, {"params": gains, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, settings["lr"], (settings["beta1"], settings["beta2"]), settings["epsilon"])
    for _ in range(request["steps"]):
        optimizer.zero_grad()
        loss = run_batch(model, request)[0]
        loss.backward()
        yield [loss.item(), torch.nn.utils.clip_grad_norm_(trained.values(), settings["clip"]).item()]
        optimizer.step()


def autocast_errors(model, trained, request):
    """The log-probabilities under bfloat16, and each gradient's error relative to the one that its parameter holds."""
    exact = {name: parameter.grad for name, parameter in trained.items()}
    model.zero_grad()
    with torch.autocast(model.device.type, torch.bfloat16):
        loss, log_probs, _ = run_batch(model, request)
    loss.backward()
    errors = {name: ((trained[name].grad - wanted).norm() / wanted.norm()).item() for name, wanted in exact.items()}
    return {"logProbs": log_probs, "gradientErrors": errors}


def answer(folder):
    request = json.loads((folder / "request.json").read_text())
    model = transformers.AutoModelForCausalLM.from_pretrained(request["model"], dtype=torch.float32)
    model.to(request.get("device", "cpu"))
    if request["adapter"]:
        import peft

        model = peft.PeftModel.from_pretrained(model, request["adapter"], is_trainable=True).eval()
    # Not AutoTokenizer: for some models it builds its own pipeline instead of the one in tokenizer.json.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(request["model"])
    trained = {name.replace(".default.", "."): value for name, value in model.named_parameters() if value.requires_grad}
    if request["saveAs"]:
        copy.deepcopy(model).to(getattr(torch, request["saveAs"])).save_pretrained(folder / "saved", max_shard_size="40KB")
        tokenizer.save_pretrained(folder / "saved")

    # A GPU's fused attention multiplies in TF32 pieces, whatever the setting for products.
    with contextlib.nullcontext() if model.device.type == "cpu" else sdpa_kernel(SDPBackend.MATH):
        loss, log_probs, largest_logit = run_batch(model, request)
    loss.backward()
    save_file({name: parameter.grad for name, parameter in trained.items()}, folder / "gradients.safetensors")
    rendered = [tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) for chat in request["chats"]]
    result = {
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
        "ids": [tokenizer.encode(text, add_special_tokens=False) for text in request["texts"]],
        "rendered": rendered,
        "chatIds": [tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"] for chat in request["chats"]],
        "logProbs": log_probs,
        "largestLogit": largest_logit,
        **({"autocast": autocast_errors(model, trained, request)} if request.get("autocast") else {}),
        "training": list(optimise(model, trained, request)),
    }
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    torch.set_float32_matmul_precision("highest")
    for path in sys.argv[1:]:
        answer(Path(path))
