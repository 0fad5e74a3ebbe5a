"""Tools and environments as TRL's GRPOTrainer takes them, in `tools` and in `environment_factory`."""

import functools
import inspect
from collections.abc import Mapping

from rlr_calling import accepted
from rlr_serving import chosen, finite, own_functions
from rlr_snapshot import snapshot


def declarations(tools):
    """By the function that chat templates use, so that a model reads the same words as under TRL."""
    from transformers.utils import get_json_schema

    return [get_json_schema(tool) for tool in tools]


def as_text(value):
    """A list of content blocks must hold only text."""
    if not (isinstance(value, list) and value and all(isinstance(one, Mapping) and "type" in one for one in value)):
        return str(value)
    if any(block["type"] in ("image", "video", "audio") for block in value):
        raise TypeError("it returned an image, a video or a sound, and rlr's episodes are text")
    return "".join(block["text"] for block in value) if all("text" in block for block in value) else str(value)


async def result_of(call):
    try:
        value = await call
    except Exception as error:  # noqa: BLE001 - the policy reads it, in TRL's words
        return {"text": str({"error": str(error)}), "failed": True, "cause": f"{type(error).__name__}: {error}"}
    return {"text": as_text(value)}


class Tools:
    def __init__(self, run):
        self.run = run

    async def open(self, module, name):
        tools = [getattr(module, one) for one in own_functions(module)] if name is None else chosen(module, name)
        tools = tools if isinstance(tools, (list, tuple)) else [tools]
        if not tools:
            raise LookupError("it has no public function to offer as a tool")
        self.tools = {tool.__name__: tool for tool in tools}
        return declarations(tools)

    async def call(self, episode, seed, name, arguments):
        return await result_of(self.run(self.tools[name], arguments, seed))


def tools_of(environment):
    names = [name for name, _ in inspect.getmembers(type(environment), inspect.isfunction)]
    return [getattr(environment, name) for name in names if name[0] != "_" and name not in ("reset", "get_reward")]


class Environments:
    """An instance is made once and reset often, and serves one episode at a time."""

    def __init__(self, run):
        self.run = run

    async def open(self, module, name, options, success=None):
        factory = chosen(module, name, lambda value: inspect.isclass(value) and hasattr(value, "reset"))
        factories = factory if isinstance(factory, Mapping) else {"": factory}
        self.factories = {key: functools.partial(one, **options) for key, one in factories.items()}
        self.idle = {key: [await self.run(one, timed=False)] for key, one in self.factories.items()}
        self.playing, self.success = {}, success
        probes = {key: idle[0] for key, idle in self.idle.items()}
        for probe in probes.values():
            if not callable(getattr(probe, "reset", None)):
                raise TypeError(f"{type(probe).__name__} needs a method reset(self, **row)")
        return {
            "tools": {key: declarations(tools_of(probe)) for key, probe in probes.items()},
            "paysItself": any(hasattr(probe, "get_reward") for probe in probes.values()),
        }

    async def reset(self, episode, seed, factory, row):
        idle = self.idle[factory]
        environment = idle.pop() if idle else await self.run(self.factories[factory])
        self.playing[episode] = factory, environment
        if factory:
            del row["environment"]
        # A row's own seed gives all the episodes of its group one problem.
        observation = await self.run(environment.reset, accepted(environment.reset, row), str(row.get("seed", seed)))
        if not isinstance(observation, (str, list, type(None))):
            raise TypeError(f"it must return text or None, and returned {repr(observation)[:80]}")
        return observation and as_text(observation)

    async def call(self, episode, seed, name, arguments):
        return await result_of(self.run(getattr(self.playing[episode][1], name), arguments, seed))

    async def end(self, episode, seed):
        environment, ending = self.playing[episode][1], {}
        if hasattr(environment, "get_reward"):
            reward = await self.run(environment.get_reward, seed=seed)
            ending = {} if reward is None else {"reward": finite(reward)}
        if self.success:
            ending["success"] = await self.run(lambda: bool(getattr(environment, self.success)))
        state = await self.run(lambda: snapshot(environment), seed=seed)
        return {**ending, "info": {"environment": state}}

    async def close(self, episode, seed):
        factory, environment = self.playing.pop(episode)
        self.idle[factory].append(environment)
