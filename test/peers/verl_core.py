"""Loads verl's algorithms without Ray and its other dependencies, which they import but do not use.

Install it beside the other peers, where it cannot disturb them:

    .venv/bin/pip install --no-deps --target .venv/verl-only --requirement test/peers/requirements-verl.txt
"""

import ast
import importlib
import sys
import types
from pathlib import Path

PACKAGE = Path(sys.prefix, "verl-only", "verl")
VERSION = (PACKAGE / "version" / "version").read_text().strip()


class Config(types.SimpleNamespace):
    def get(self, name, default=None):
        return getattr(self, name, default)


def stand_in(name, **members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members)
    return module


# Bare packages, so that their own __init__ files do not run.
for package in ["", "utils", "trainer", "trainer.ppo"]:
    stand_in(f"verl.{package}".rstrip("."), __path__=[str(PACKAGE.joinpath(*package.split(".")))])
stand_in("omegaconf", DictConfig=dict)
stand_in("tensordict", TensorDict=dict)
stand_in("verl.trainer.config", AlgoConfig=dict)
stand_in("verl.trainer.config.algorithm", RolloutCorrectionConfig=dict)
stand_in("verl.protocol", DataProto=object)
stand_in("verl.workers.config", ActorConfig=Config)
stand_in("verl.workers.config.actor", PolicyLossConfig=dict)
stand_in("verl.utils.device", get_device_name=lambda: "cpu", get_torch_device=None)
groupwise = importlib.import_module("verl.utils.groupwise")
vars(sys.modules["verl.utils"]).update(as_torch_index=groupwise.as_torch_index, group_mean_std=groupwise.group_mean_std)
core = importlib.import_module("verl.trainer.ppo.core_algos")


def actor_config(low=0.2, high=0.2, dual=3.0):
    bounds = {"clip_ratio": 0.2, "clip_ratio_low": low, "clip_ratio_high": high, "clip_ratio_c": dual}
    return Config(**bounds, tau_pos=1.0, tau_neg=1.05, global_batch_info={})


def importance_weights(log_ratios, mask):
    helper = importlib.import_module("verl.trainer.ppo.rollout_corr_helper")
    return helper.compute_rollout_correction_weights(log_ratios, mask)[0]


def run_part(source, is_wanted, names):
    """Runs the first statement of `source` that is wanted, however deep it lies, and returns the names that it set."""
    node = next(node for node in ast.walk(ast.parse(source)) if is_wanted(node))
    exec(compile(ast.Module([node], []), "peer", "exec"), names)  # noqa: S102 (the source is an installed peer's own)
    return names


def trainer_function(name):
    """A function of the trainer, whose module cannot be imported without Ray."""
    names = {"core_algos": core, "DataProto": object, "masked_mean": core.verl_F.masked_mean, "torch": core.torch}
    source = (PACKAGE / "trainer" / "ppo" / "ray_trainer.py").read_text()
    return run_part(source, lambda node: isinstance(node, ast.FunctionDef) and node.name == name, names)[name]
