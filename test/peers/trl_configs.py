"""Prints the fields of TRL's configs with their defaults, the batches that GRPOConfig works out, and verl's keys."""

import dataclasses
import json
import sys
from pathlib import Path

import trl
import yaml

CONFIGS = {"grpo": "GRPO", "rloo": "RLOO", "sft": "SFT", "dpo": "DPO", "reward": "Reward"}


def default_of(field):
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def defaults(*classes):
    return {field.name: default_of(field) for one in classes for field in dataclasses.fields(one) if field.init}


def batch(settings):
    config = trl.GRPOConfig("unused", use_cpu=True, **settings)
    passes = config.steps_per_generation * config.num_iterations
    return {"completions": config.generation_batch_size, "updates": passes / config.gradient_accumulation_steps}


if __name__ == "__main__":
    shared = [trl.ModelConfig, trl.ScriptArguments, trl.DatasetMixtureConfig]
    verl = Path(sys.prefix, "verl-only", "verl")
    json.dump(
        {
            "defaults": {name: defaults(*shared, getattr(trl, f"{own}Config")) for name, own in CONFIGS.items()},
            "batches": [batch(settings) for settings in json.load(sys.stdin)],
            "verl": yaml.safe_load((verl / "trainer/config/_generated_ppo_trainer.yaml").read_text()),
        },
        sys.stdout,
        default=str,
    )
