"""Loads exports as their users would, for test/export/support.js.

Reads a JSON list of {folder, base, loader, prompt, tokens}, and prints what transformers and PEFT make of each.
"""

import json
import sys

import peft
import torch
import transformers


def run(folder, prompt, tokens, base=None, loader="AutoModelForCausalLM"):
    model, loading = getattr(transformers, loader).from_pretrained(base or folder, output_loading_info=True)
    dtype = str(model.dtype)
    model = model.float()
    if base:
        model = peft.PeftModel.from_pretrained(model, folder)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": prompt}]
        context = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    else:
        context = tokenizer.encode(prompt)
    with torch.no_grad():
        logits = model.eval()(torch.tensor([context + tokens])).logits[0, len(context) - 1 : -1, : len(tokenizer)]
    return {
        "dtype": dtype,
        "complaints": [str(item) for items in loading.values() for item in items],
        "context": context,
        "stops": model.generation_config.eos_token_id,
        "logProbs": logits.log_softmax(-1)[range(len(tokens)), tokens].tolist(),
    }


def score(folder, ids, **_):
    kind = transformers.AutoModelForSequenceClassification
    model, loading = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values()), loading
    return model.eval()(torch.tensor([ids])).logits.item()


request = json.load(sys.stdin)
values = torch.tensor(request["values"], dtype=torch.float32)
rounded = {name: values.to(getattr(torch, name)).view(torch.uint16).tolist() for name in ["bfloat16", "float16"]}
scores = [score(**case) for case in request.get("scorers", [])]
json.dump({"models": [run(**case) for case in request["models"]], "rounded": rounded, "scores": scores}, sys.stdout)
