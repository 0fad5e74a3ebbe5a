"""Runs models as QLoRA does, with bitsandbytes and PEFT, for test/train/quantize.long.test.js.

Reads {folders, sequences, temperature}. Beside the model in each folder it writes its 4-bit weights in float32, a random
adapter and that adapter's gradients. Prints the log-probabilities of each.
"""

import json
import sys
from pathlib import Path

import bitsandbytes
import peft
import torch
import transformers
from safetensors.torch import save_file
from transformers_peer import run_batch
from trl import ModelConfig, get_quantization_config


def answer(folder, request):
    settings = get_quantization_config(ModelConfig(load_in_4bit=True))
    base = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, quantization_config=settings, device_map="cpu"
    )
    rounded = {}
    for name, module in base.named_modules():
        if isinstance(module, bitsandbytes.nn.Linear4bit):
            weight = bitsandbytes.functional.dequantize_4bit(module.weight.data, module.weight.quant_state)
            rounded[f"{name}.weight"] = (weight if module.source_cls is torch.nn.Linear else weight.T).contiguous()
    save_file(rounded, folder / "rounded.safetensors")

    torch.manual_seed(0)
    config = peft.LoraConfig(r=3, target_modules="all-linear", task_type="CAUSAL_LM", init_lora_weights=False)
    model = peft.get_peft_model(base, config).eval()
    # Outside training, bitsandbytes repacks weights for a bfloat16 kernel on some processors.
    for module in model.modules():
        module.training = isinstance(module, bitsandbytes.nn.Linear4bit)
    model.save_pretrained(folder / "adapter")
    loss, log_probs, _ = run_batch(model, request)
    loss.backward()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.grad
    model.save_pretrained(folder / "gradients")
    return log_probs


asked = json.load(sys.stdin)
print(json.dumps([answer(Path(folder), asked) for folder in asked["folders"]]))
