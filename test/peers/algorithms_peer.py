"""Prints what verl's and TRL's own functions give on random batches. Each case names the rlr settings that must match.

test/parts/algorithm-peers.test.js runs it, and with RLR_RECORD=1 rewrites test/fixtures/algorithms/peers.json.
"""

import ast
import inspect
import json
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import torch
import trl
from trl.experimental.gmpo import GMPOTrainer
from trl.trainer import grpo_trainer

# isort: split
# Its stand-ins must not be seen by TRL's imports.
import verl_core
from verl_core import Config, actor_config, core

GROUPS, GROUP, WIDTH = 4, 4, 7
ROLLOUTS = GROUPS * GROUP
INDEX = np.arange(ROLLOUTS) // GROUP
REWARD_WEIGHTS = [1.0, 0.5]
MODES = {
    "token-mean": "token-mean",
    "sequence-mean": "seq-mean-token-mean",
    "sequence-sum": "seq-mean-token-sum",
    "fixed-length": "seq-mean-token-sum-norm",
    "token-sum": "token-sum",
}


def draw_batch(seed, drift, with_tools):
    random = np.random.default_rng(seed)

    def normal(scale, *shape):
        return torch.tensor(random.normal(0, scale, shape or (ROLLOUTS, WIDTH)))

    lengths = random.integers(1, WIDTH + 1, ROLLOUTS)
    present = np.arange(WIDTH) < lengths[:, None]
    given = (random.random((ROLLOUTS, WIDTH)) < 0.25 * with_tools) & (np.arange(WIDTH) < lengths[:, None] - 1)
    scores = np.stack([random.integers(0, 2, ROLLOUTS), random.random(ROLLOUTS)], 1)
    # The first group is constant, and the second is so in one reward.
    scores[:GROUP], scores[GROUP : 2 * GROUP, 0] = [1, 0.25], 0
    sampled, values, advantage = -normal(2).abs() - 4, normal(0.5), normal(1, ROLLOUTS)
    advantage[:GROUP] = 0
    floats = {
        "scores": torch.tensor(scores),
        "greedy": normal(1, GROUPS),
        "advantage": advantage,
        "token_advantages": normal(1),
        "sampled": sampled,
        "current": sampled + normal(drift),
        "reference": sampled + normal(drift),
        "entropies": normal(1).abs(),
        "values": values,
        "new_values": values + normal(0.6),
        "inexact": sampled + normal(0.7),
    }
    # Multiples of 1/1024 are exact in float32, and short in JSON.
    floats = {name: (tensor * 1024).round() / 1024 for name, tensor in floats.items()}
    # No value lies right on its clip, where the loss has no one gradient.
    floats["new_values"] += 1 / 2048
    return SimpleNamespace(lengths=lengths, mask=torch.tensor(present & ~given).double(), **floats)


def ragged(batch, tensor):
    return [row[:length] for row, length in zip(tensor.tolist(), batch.lengths, strict=True)]


def written(batch, tensor):
    return [float(f"{value:.7g}") for value in tensor.detach()[batch.mask.bool()].tolist()]


def token_rewards(batch):
    rewards = torch.zeros_like(batch.mask)
    rewards[range(ROLLOUTS), batch.lengths - 1] = batch.scores @ torch.tensor(REWARD_WEIGHTS).double()
    return rewards


def with_kl(batch, estimator):
    tensors = {"response_mask": batch.mask, "token_level_scores": token_rewards(batch)}
    tensors |= {"old_log_probs": batch.sampled, "ref_log_prob": batch.reference}
    data = SimpleNamespace(batch=type("Tensors", (dict,), {"batch_size": [ROLLOUTS]})(tensors))
    verl_core.trainer_function("apply_kl_penalty")(data, core.FixedKLController(0.1), estimator)
    return data.batch["token_level_rewards"]


def verl_advantages(batch):
    def estimate(name, rewards=None, **more):
        rewards = token_rewards(batch) if rewards is None else rewards
        return core.get_adv_estimator_fn(name)(token_level_rewards=rewards, response_mask=batch.mask, **more)[0]

    yield "grpo", estimate("grpo", index=INDEX)
    yield "dr-grpo", estimate("grpo", index=INDEX, norm_adv_by_std_in_grpo=False)
    yield "rloo", estimate("rloo", index=INDEX)
    yield "opo", estimate("opo", index=INDEX)
    yield "reinforce++-baseline", estimate("reinforce_plus_plus_baseline", index=INDEX)
    yield "reinforce++", estimate("reinforce_plus_plus", config=Config(gamma=1))
    yield "{type: reinforce++, gamma: 0.9}", estimate("reinforce_plus_plus", config=Config(gamma=0.9))
    yield "remax", estimate("remax", reward_baselines=batch.greedy[INDEX])
    yield "ppo", estimate("gae", values=batch.values, gamma=1, lam=1)
    yield "{type: ppo, gamma: 0.9, lambda: 0.8}", estimate("gae", values=batch.values, gamma=0.9, lam=0.8)
    present = torch.tensor(np.arange(WIDTH) < batch.lengths[:, None]).long()
    parts = {
        "config": {"gdpo_reward_keys": [0, 1], "gdpo_reward_weights": REWARD_WEIGHTS},
        "non_tensor_batch": dict(enumerate(batch.scores.T.numpy())),
        "batch": {"prompts": torch.zeros(ROLLOUTS, 0), "attention_mask": present},
    }
    yield "gdpo", estimate("gdpo", index=INDEX, **parts)
    for name in ["k1", "k2", "k3"]:
        rewards = with_kl(batch, name)
        algorithm = f"{{type: reinforce++, kl: 0.1, kl_estimator: {name}}}"
        yield algorithm, estimate("reinforce_plus_plus", rewards, config=Config(gamma=1))
    yield "{type: rloo, kl: 0.1}", estimate("rloo", with_kl(batch, "k1"), index=INDEX)


def trl_advantages(batch):
    def estimate(aggregation, scale):
        # TRL has no function for this: the statement is taken from the middle of a method that also generates.
        trainer = SimpleNamespace(multi_objective_aggregation=aggregation, scale_rewards=scale, reward_funcs=[0, 1])
        trainer.reward_weights = torch.tensor(REWARD_WEIGHTS)
        names = {"self": trainer, "rewards_per_func": batch.scores, "num_generations": GROUP, "device": "cpu"}
        names["unscorable_mask"] = torch.zeros(ROLLOUTS, dtype=torch.bool)
        wanted = "self.multi_objective_aggregation == 'sum_then_normalize'"
        names = verl_core.run_part(
            inspect.getsource(grpo_trainer),
            lambda node: isinstance(node, ast.If) and ast.unparse(node.test) == wanted,
            vars(grpo_trainer) | names,
        )
        return names["advantages"][:, None].expand(-1, WIDTH)

    for scale in ["group", "batch", "none"]:
        yield ["advantage.epsilon=1e-4", f"advantage.scale={scale}"], estimate("sum_then_normalize", scale)
    whiten = "modifiers=[{type: whiten, over: rollouts, epsilon: 0, floor: 1e-4}]"
    yield ["algorithm=gdpo", "advantage.epsilon=1e-4", whiten], estimate("normalize_then_sum", "group")


def verl_losses(batch, current, weights=None):
    def policy(name, mode="token-mean", **bounds):
        tensors = (batch.sampled, current, batch.token_advantages, batch.mask)
        return core.get_policy_loss_fn(name)(*tensors, MODES[mode], actor_config(**bounds), weights)[0]

    for mode in MODES:
        yield f"{{type: grpo, clip: {{dual: 3}}, aggregate: {mode}}}", policy("vanilla", mode)
    yield "{type: dr-grpo, clip: {dual: 3}}", policy("vanilla", "fixed-length")
    yield "{type: dapo, clip: {dual: 10}}", policy("vanilla", high=0.28, dual=10)
    yield "gspo", policy("gspo", "sequence-mean", low=3e-4, high=4e-4)
    yield "{type: gspo, clip: {low: 0.1, high: 0.2}}", policy("gspo", "sequence-mean", low=0.1)
    yield "{type: cispo, min_ratio: 0.7, max_ratio: 1.2}", policy("cispo", low=0.3)
    yield "sapo", policy("sapo")
    # verl's GMPO has one importance weight for each reply.
    if weights is None:
        yield "{type: gmpo, log_low: 0.3}", policy("geo_mean", low=0.3, high=0.4)
    for name in ["k1", "k2", "k3"]:
        kl = core.agg_loss(core.kl_penalty(current, batch.reference, name), batch.mask, "token-mean")
        yield f"{{type: grpo, clip: {{dual: 3}}, kl: 0.5, kl_estimator: {name}}}", policy("vanilla") + 0.5 * kl


class Trainer(SimpleNamespace):
    """Every setting that a case does not give is off."""

    def __getattr__(self, name):
        return None


def trl_losses(batch, current, entropies, cap=None):
    def loss(loss_type, trainer_class=trl.GRPOTrainer, delta=None, **settings):
        usual = {"beta": 0, "epsilon_low": 0.2, "epsilon_high": 0.2, "importance_sampling_level": "token"}
        trainer = Trainer(
            loss_type=loss_type,
            args=Trainer(delta=delta, sapo_temperature_pos=1.0, sapo_temperature_neg=1.05),
            use_vllm=cap is not None,
            vllm_importance_sampling_correction=True,
            vllm_importance_sampling_mode="token_truncate",
            vllm_importance_sampling_clip_max=cap,
            model=Trainer(training=False),
            accelerator=Trainer(num_processes=1, gather=lambda x: x, reduce=lambda x, reduction: x),
            top_entropy_quantile=1,
            max_completion_length=WIDTH,
            _metrics={"eval": defaultdict(list)},
            _get_per_token_logps_and_entropies=lambda *_, **__: (current, entropies, None),
            **usual | settings,
        )
        inputs = dict.fromkeys(["prompt_ids", "prompt_mask", "completion_ids", "completion_mask"], batch.mask)
        inputs |= {"advantages": batch.advantage, "num_items_in_batch": batch.mask.sum()}
        inputs |= {"old_per_token_logps": batch.sampled, "ref_per_token_logps": batch.reference}
        inputs |= {"sampling_per_token_logps": batch.inexact}
        return trainer_class._compute_loss(trainer, None, inputs)

    yield "grpo", loss("dapo")
    yield "{type: grpo, aggregate: sequence-mean, clip: {dual: 2}}", loss("grpo", delta=2)
    yield "dr-grpo", loss("dr_grpo")
    yield "dapo", loss("dapo", epsilon_high=0.28)
    yield "cispo", loss("cispo", epsilon_high=5)
    yield "sapo", loss("sapo")
    # TRL's GSPO spreads the importance weights evenly over a reply, and its GMPO has none.
    if cap is None:
        yield "gspo", loss("grpo", importance_sampling_level="sequence", epsilon_low=3e-4, epsilon_high=4e-4)
        yield "{type: gspo, aggregate: sequence-sum, clip: {low: 0.2, high: 0.2}}", loss(
            "luspo", importance_sampling_level="sequence"
        )
        yield "gmpo", loss(None, GMPOTrainer, epsilon_low=0.4, epsilon_high=0.4)
    yield "{type: grpo, entropy: 0.3}", loss("dapo", _entropy_bonus_enabled=True, entropy_coef=0.3)
    # TRL's k3 has no cap.
    if (core.kl_penalty(current, batch.reference, "k3") * batch.mask).max() < 10:
        yield "{type: grpo, kl: 0.5}", loss("dapo", beta=0.5)


def critic_cases(batch):
    _, returns = core.compute_gae_advantage_return(token_rewards(batch), batch.values, batch.mask, 1, 0.95)
    for clip, mode in [(0.5, "token-mean"), (0.2, "sequence-mean")]:
        values = batch.new_values.clone().requires_grad_()
        loss, clipped = core.compute_value_loss(values, returns, batch.values, batch.mask, clip, MODES[mode])
        algorithm = f"algorithm={{type: ppo, lambda: 0.95, critic: {{clip: {clip}}}, aggregate: {mode}}}"
        gradients = written(batch, torch.autograd.grad(loss, values)[0])
        results = {"value": loss.item(), "clipped": clipped.item(), "gradients": gradients}
        yield {"peer": "verl", "set": [algorithm], **results}


def controller_cases(batch):
    # rlr gives the controller a mean over tokens, where verl's trainer gives it a mean of each rollout's mean.
    kl = core.verl_F.masked_mean(core.kl_penalty(batch.sampled, batch.reference, "k2"), batch.mask).item()
    for target in [round(kl * factor, 4) for factor in (0.3, 0.9, 1.1, 4)]:
        controller = core.AdaptiveKLController(0.1, target, 100)
        for _ in range(3):
            controller.update(kl, ROLLOUTS)
        yield {"target": target, "weight": float(controller.value)}


def record(batch):
    def case(peer, settings, **results):
        return {"peer": peer, "set": [f"algorithm={settings}"] if isinstance(settings, str) else settings, **results}

    current, entropies = batch.current.clone().requires_grad_(), batch.entropies.clone().requires_grad_()

    def derivatives(loss):
        slopes = torch.autograd.grad(loss, [current, entropies], allow_unused=True)
        named = zip(["gradients", "entropy_gradients"], slopes, strict=True)
        return {"value": loss.item()} | {name: written(batch, slope) for name, slope in named if slope is not None}

    advantages = {"verl": verl_advantages(batch), "trl": trl_advantages(batch)}
    losses = {"verl": verl_losses(batch, current), "trl": trl_losses(batch, current, entropies)}
    weights = verl_core.importance_weights(batch.sampled - batch.inexact, batch.mask)
    # Under verl's default cap, which is rlr's, and under TRL's.
    corrected = [("verl", [], verl_losses(batch, current, weights))]
    corrected += [("trl", ["updates.importance_cap=3"], trl_losses(batch, current, entropies, cap=3))]
    inputs = {name: value for name, value in vars(batch).items() if name != "lengths"}
    return {
        "inputs": {
            name: ragged(batch, value) if value.shape == batch.mask.shape else value.tolist()
            for name, value in inputs.items()
        },
        "advantages": [
            case(peer, settings, advantages=written(batch, found))
            for peer, cases in advantages.items()
            for settings, found in cases
        ],
        "losses": [
            case(peer, settings, **derivatives(loss)) for peer, cases in losses.items() for settings, loss in cases
        ],
        "corrections": [
            case(peer, [f"algorithm={algorithm}", *more], **derivatives(loss))
            for peer, more, cases in corrected
            for algorithm, loss in cases
        ],
        "critics": list(critic_cases(batch)),
        "controllers": list(controller_cases(batch)),
    }


batches = [draw_batch(1, drift=0.4, with_tools=False), draw_batch(2, drift=1.5, with_tools=True)]
shape = {"group": GROUP, "max_tokens": WIDTH, "reward_weights": REWARD_WEIGHTS}
versions = {"verl": verl_core.VERSION, "trl": trl.__version__}
print(json.dumps({"versions": versions, **shape, "batches": [record(batch) for batch in batches]}))
