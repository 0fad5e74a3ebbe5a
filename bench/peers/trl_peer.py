"""Times a step of TRL's GRPOTrainer, set up for speed. Takes JSON; prints a line of it for each step, and a summary."""

import json
import math
import random
import resource
import sys
import tempfile
import time

import pyarrow
import torch
import transformers
import trl
from datasets import Dataset

request = json.loads(sys.argv[1])
with open(request["data"]) as lines:
    prompts = [json.loads(line)["prompt"] for line in lines]
on_gpu = request.get("device") == "cuda"
continuous = request.get("continuous", False)
rollouts = request["prompts"] * request["group"]
tokens = request["promptTokens"] + request["replyTokens"]
versions = f"TRL {trl.__version__}, torch {torch.__version__.split('+')[0]}"


def now():
    if on_gpu:
        torch.cuda.synchronize()
    return time.perf_counter()


def peak_bytes():
    if on_gpu:
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class StepTimer(transformers.TrainerCallback):
    """A step's generation is all that comes before its rewards."""

    def __init__(self):
        self.seconds = []

    def on_step_begin(self, *_, **__):
        self.started = now()

    def random_reward(self, prompts, completion_ids, **_):
        self.generate = now() - self.started
        assert [len(ids) for ids in completion_ids] == [request["replyTokens"]] * rollouts
        assert all(len(self.encode(prompt)) == request["promptTokens"] for prompt in set(prompts))
        return [random.random() for _ in completion_ids]

    def on_step_end(self, args, *_, **__):
        self.seconds.append(now() - self.started)
        step = {"seconds": self.seconds[-1], "generate": self.generate, "update": self.seconds[-1] - self.generate}
        flash = transformers.utils.is_flash_attn_2_available() or transformers.utils.is_flash_attn_3_available()
        about = {"microBatch": args.per_device_train_batch_size, "flashAttention": flash, "versions": versions}
        print(json.dumps({**step, "peakBytes": peak_bytes(), **about}), flush=True)


def micro_batch_tokens():
    # On the processor, this many are enough for efficient products; the logits of more would only crowd memory.
    if not on_gpu:
        return 2400
    # What the backward pass keeps of a token in bfloat16, with nothing recomputed.
    model = transformers.AutoConfig.from_pretrained(request["model"])
    kept_bytes = model.num_hidden_layers * (8 * model.intermediate_size + 28 * model.hidden_size)
    return 0.55 * torch.cuda.mem_get_info()[0] / kept_bytes


def generation_settings():
    if not continuous:
        return {"generation_kwargs": {"min_new_tokens": request["replyTokens"]}}
    # Continuous batching has no least length. Its cache gets room for all replies at once, and for its safety margin.
    block = 256
    blocks = math.ceil(1.5 * rollouts * (tokens // block + 1))
    return {
        "generation_kwargs": {"eos_token_id": -1},
        "use_transformers_continuous_batching": True,
        "transformers_continuous_batching_config": {"block_size": block, "num_blocks": blocks, "max_batch_tokens": 4096},
    }


def fastest_step(precision, folder):
    most = micro_batch_tokens()
    micro_batch = max(size for size in (1, 2, 4, 8, 16, 32, 64) if size <= rollouts and size * tokens <= most)
    config = trl.GRPOConfig(
        output_dir=folder,
        use_cpu=not on_gpu,
        bf16=on_gpu or precision == "mixed",
        model_init_kwargs={"dtype": "bfloat16" if precision == "bfloat16" else "float32"},
        gradient_checkpointing=False,
        optim="adamw_torch_fused",
        learning_rate=1e-6,
        beta=0.0,
        num_generations=request["group"],
        per_device_train_batch_size=micro_batch,
        gradient_accumulation_steps=rollouts // micro_batch,
        max_completion_length=request["replyTokens"],
        max_steps=request["steps"],
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **generation_settings(),
    )
    timer = StepTimer()
    # Without a fingerprint, datasets pickles the table, which fails with pyarrow 21.
    dataset = Dataset(pyarrow.table({"prompt": prompts * request["steps"]}), fingerprint="prompts")
    trainer = trl.GRPOTrainer(request["model"], timer.random_reward, config, dataset, callbacks=[timer])
    timer.encode = trainer.processing_class.encode
    trainer.train()
    return min(timer.seconds)


with tempfile.TemporaryDirectory() as scratch:
    trials = [{"precision": name, "seconds": fastest_step(name, scratch)} for name in request["precisions"]]
print(json.dumps({"trials": trials, "peakBytes": peak_bytes(), "versions": versions}))
