"""Runs the Python of model cards in their folders, and applies min-p, for test/generate/peers.long.test.js.

Reads {snippets: [{folder, code}], logits, truncations: [[top_k, top_p, min_p]]} as JSON.
"""

import contextlib
import json
import os
import sys

import torch
import transformers


def run(folder, code):
    os.chdir(folder)
    names = {}
    with contextlib.redirect_stdout(sys.stderr):
        exec(code, names)  # noqa: S102
    prompt = names["inputs"]["input_ids"][0].tolist()
    return {"prompt": prompt, "tokens": names["output"][0, len(prompt) :].tolist()}


def truncate(logits, top_k, top_p, min_p):
    """In the order that `generate` itself gives its processors."""
    model = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(n_layer=1, n_embd=4, n_head=1, vocab_size=4)
    )
    settings = transformers.GenerationConfig(
        do_sample=True, temperature=0.7, top_k=top_k, top_p=top_p, min_p=min_p
    )
    settings.update(**settings._get_default_generation_params(), defaults_only=True)
    settings._eos_token_tensor = None
    processors = model._get_logits_processor(settings, 1, device="cpu")
    return (
        processors(torch.zeros(1, 1, dtype=torch.long), torch.tensor([logits]))
        .softmax(-1)[0]
        .tolist()
    )


request = json.load(sys.stdin)
answer = {
    "snippets": [run(**case) for case in request["snippets"]],
    "distributions": [
        truncate(request["logits"], *one) for one in request["truncations"]
    ],
}
json.dump(answer, sys.stdout)
