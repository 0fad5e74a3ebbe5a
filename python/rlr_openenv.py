"""OpenEnv's environments: instances of a class in this process, or sessions of a server through OpenEnv's client."""

import asyncio
import functools
import inspect
import json
import time
import typing

from rlr_calling import accepted
from rlr_serving import chosen, finite

RETRY_SECONDS = 0.02


def as_json(value):
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=lambda one: one.tolist() if hasattr(one, "tolist") else str(one))


class Invalid(Exception):
    """The environment's schema refuses the action."""


class Full(Exception):
    """It has no room for another episode now."""


def action_class(environment):
    """From the class's type parameters, or else from the hint on `step`."""
    from openenv.core.env_server.types import Action

    bases = [base for kind in type(environment).__mro__ for base in vars(kind).get("__orig_bases__", [])]
    hints = [*(hint for base in bases for hint in typing.get_args(base))]
    if not any(inspect.isclass(hint) for hint in hints):
        hints = list(typing.get_type_hints(environment.step).values())
    found = next((hint for hint in hints if inspect.isclass(hint) and issubclass(hint, Action)), None)
    if found is None:
        raise TypeError("the class of its actions is unknown. Give step(self, action: YourAction) that type hint")
    return found


class Local:
    """A session's methods give what the server would send: {observation, reward, done}."""

    def __init__(self, run, factory):
        self.run, self.factory, self.idle, self.made = run, factory, [], []

    async def describe(self):
        self.idle.append(await self.make(timed=False))
        self.action = action_class(self.made[0])
        return self.action.model_json_schema()

    async def make(self, timed=True):
        self.made.append(await self.run(self.factory, timed=timed))
        return self.made[-1]

    async def take(self):
        if self.idle:
            return self.idle.pop()
        if not self.made[0].SUPPORTS_CONCURRENT_SESSIONS:
            raise Full("its class does not set SUPPORTS_CONCURRENT_SESSIONS")
        return await self.make()

    async def release(self, environment):
        self.idle.append(environment)

    def method(self, environment, name):
        from openenv.core.env_server.interfaces import Environment

        is_own = getattr(type(environment), f"{name}_async") is not getattr(Environment, f"{name}_async")
        return getattr(environment, f"{name}_async" if is_own else name)

    async def observe(self, work, seed):
        from openenv.core.env_server.serialization import serialize_observation

        return as_json(serialize_observation(await self.run(work, seed=seed)))

    async def reset(self, environment, row):
        reset = self.method(environment, "reset")
        return await self.observe(lambda: reset(**accepted(reset, row)), str(row["seed"]))

    async def step(self, environment, action, seed):
        from openenv.core.env_server.serialization import deserialize_action

        try:
            action = deserialize_action(action, self.action)
        except ValueError as error:
            raise Invalid from error
        return await self.observe(lambda: self.method(environment, "step")(action), seed)


class Remote:
    def __init__(self, run, url, headers):
        self.run, self.url, self.headers = run, url.rstrip("/"), headers

    async def describe(self):
        import httpx

        try:
            async with httpx.AsyncClient(headers=self.headers, timeout=self.run.timeout) as client:
                return (await client.get(f"{self.url}/schema")).raise_for_status().json()["action"]
        except (httpx.HTTPError, ValueError, KeyError) as error:
            cause = (str(error) or type(error).__name__).splitlines()[0]
            raise ConnectionError(f"no OpenEnv server answers at {self.url}: {cause}") from None

    async def take(self):
        from openenv.core import GenericEnvClient

        # Its pings would go unanswered while a slow environment holds the server.
        options = {"headers": self.headers} if self.headers else {}
        client = GenericEnvClient(self.url, message_timeout_s=None, websocket_ping_interval_s=None, **options)
        await self.run.wait(client.connect(), self.run.timeout)
        return client

    async def release(self, client):
        await self.run.wait(client.close(), self.run.timeout)

    async def observe(self, work):
        try:
            return vars(await self.run.wait(work, self.run.timeout))
        except RuntimeError as error:
            if "(code: CAPACITY_REACHED)" in str(error):
                raise Full("its server has no free session") from error
            raise

    async def reset(self, client, row):
        return await self.observe(client.reset(**row))

    async def step(self, client, action, seed):
        try:
            return await self.observe(client.step(action))
        except RuntimeError as error:
            if "(code: VALIDATION_ERROR)" in str(error):
                raise Invalid from error
            raise


def result_of(sent):
    observation = dict(sent["observation"])
    metadata = observation.pop("metadata", None) or sent.get("metadata") or {}
    reward = None if sent["reward"] is None else finite(sent["reward"])
    return {"observation": observation, "metadata": metadata, "reward": reward, "done": sent["done"]}


def text_of(result):
    """Of an MCP tool's result."""
    blocks = result.get("content") if isinstance(result, dict) else None
    if isinstance(blocks, list):
        return "\n".join(block["text"] for block in blocks if "text" in block)
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


class Environments:
    def __init__(self, run):
        self.run, self.playing, self.over = run, {}, set()

    async def open(self, module, name, options, url=None, headers=None):
        from openenv.core.env_server.interfaces import Environment

        if url:
            self.sessions = Remote(self.run, url, headers)
        else:
            factory = chosen(module, name, lambda value: inspect.isclass(value) and issubclass(value, Environment))
            self.sessions = Local(self.run, functools.partial(factory, **options))
            self.closable = self.sessions.made
        action = await self.sessions.describe()
        return {"action": action, "tools": await self.tools(action)}

    async def tools(self, action):
        """MCP's actions are taken where the environment's own are those, or any."""
        if action.get("title") not in ("Action", "ListToolsAction") and "tool_name" not in action.get("properties", {}):
            return []
        listed = await self.begin(None, lambda session: self.sessions.step(session, {"type": "list_tools"}, None))
        await self.close(None, None)
        tools = listed["observation"].get("tools")
        if not tools:
            raise TypeError("it offers no MCP tool, and has no action of its own")
        return [
            {
                "type": "function",
                "function": {
                    "name": tool["name"],
                    "description": tool["description"],
                    "parameters": {"type": "object", "properties": {}, **tool["input_schema"]},
                },
            }
            for tool in tools
        ]

    async def begin(self, episode, first):
        """None if the episode must wait for others to end. A server takes a moment to free a closed session."""
        deadline = time.monotonic() + self.run.timeout
        while True:
            session = None
            try:
                session = await self.sessions.take()
                sent = await first(session)
                self.playing[episode] = session
                return result_of(sent)
            except Full:
                if session is not None:
                    await self.sessions.release(session)
                if self.playing:
                    return None
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(RETRY_SECONDS)

    async def reset(self, episode, seed, row):
        return await self.begin(episode, lambda session: self.sessions.reset(session, row))

    async def step(self, episode, seed, action):
        """None where the action is invalid."""
        try:
            return result_of(await self.sessions.step(self.playing[episode], action, seed))
        except Invalid:
            return None

    async def call(self, episode, seed, name, arguments):
        if episode in self.over:
            return {"text": "Error: the episode is over.", "failed": True}
        result = await self.step(episode, seed, {"type": "call_tool", "tool_name": name, "arguments": arguments})
        if result is None:
            return {"text": "Error: the environment refused this call.", "failed": True}
        if result["done"]:
            self.over.add(episode)
        observation = result["observation"]
        facts = {key: one for key, one in result["metadata"].items() if isinstance(one, (int, float))}
        info = {**facts, "reward": result["reward"], "done": result["done"]}
        if observation.get("error"):
            cause = observation["error"]["message"]
            return {"text": f"Error: {cause}", "failed": True, "cause": cause, "info": info}
        return {"text": text_of(observation.get("result")), "info": info}

    async def close(self, episode, seed):
        self.over.discard(episode)
        await self.sessions.release(self.playing.pop(episode))


class Parser:
    """The user's function from a turn's text to an action."""

    def __init__(self, run):
        self.run = run

    async def open(self, module, name):
        self.function = chosen(module, name, inspect.isfunction)

    async def parse(self, episode, seed, text):
        action = as_json(await self.run(lambda: self.function(text), seed=seed))
        if not isinstance(action, (dict, type(None))):
            raise TypeError(f"it must return an action, a dict or None, and returned {repr(action)[:80]}")
        return action
