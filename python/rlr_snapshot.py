"""An environment's state at the end of its episode, as JSON, for reward functions that take `environments`.

Rewards run later and in other processes, and again on stored episodes, so they cannot be given the live object.
What JSON has no form for is a dict whose key "$" says what it is. Nothing is imported or run to read one.
"""

import dataclasses
import enum
import functools
import inspect
import json
import math
import sys
import types
from collections import Counter, deque

from rlr_imports import own_file

LONGEST_ATTRIBUTE = 20_000
DEEPEST = 12
COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
CLASS_VALUES = (property, functools.cached_property, types.MemberDescriptorType, str, int, float, type(None))


class Unkept(Exception):
    pass


def name_of(kind):
    return [kind.__module__, kind.__qualname__]


def holds_data(value):
    """A library's client or connection does not."""
    if callable(value) and hasattr(value, "__name__") or inspect.ismodule(value):
        return False
    is_own = own_file(getattr(sys.modules.get(type(value).__module__), "__file__", None), ())
    return is_own or dataclasses.is_dataclass(value) or hasattr(type(value), "model_fields")


def encoded(value, within):
    """`within` holds the ids of the objects on the way to it."""
    if id(value) in within or len(within) > DEEPEST:
        raise Unkept("it holds itself, or nests too deep")
    inner = functools.partial(encoded, within=(*within, id(value)))
    if isinstance(value, enum.Enum):
        return {"$": "enum", "class": name_of(type(value)), "value": inner(value.value)}
    if isinstance(value, float) and not math.isfinite(value) or isinstance(value, int) and abs(value) > 2**53:
        return {"$": "number", "value": json.dumps(value)}
    if isinstance(value, float):
        # NumPy's float64 is one too.
        return float(value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, list):
        return [inner(item) for item in value]
    if isinstance(value, dict):
        # As pairs, since JavaScript reorders keys that are numbers.
        if type(value) is dict and all(isinstance(key, str) and key != "$" and not key.isdigit() for key in value):
            return {key: inner(item) for key, item in value.items()}
        pairs = [[inner(key), inner(item)] for key, item in value.items()]
        return {"$": "counter" if isinstance(value, Counter) else "dict", "value": pairs}
    if type(value) in COLLECTIONS.values():
        items = sorted(value, key=repr) if isinstance(value, (set, frozenset)) else value
        return {"$": type(value).__name__, "value": [inner(item) for item in items]}
    if type(value).__module__ == "numpy":
        return {"$": "array", "value": inner(value.tolist())} if value.shape else inner(value.item())
    if not holds_data(value):
        raise Unkept(f"a {type(value).__name__} is no plain data")
    return snapshot(value, within)


def attribute(value, name, within):
    try:
        kept = encoded(getattr(value, name), within)
        if len(json.dumps(kept)) > LONGEST_ATTRIBUTE:
            raise Unkept(f"it is longer than {LONGEST_ATTRIBUTE} characters")
        return kept
    except Exception as error:  # noqa: BLE001 - it matters only if a reward reads this attribute
        return {"$": "lost", "why": str(error) if isinstance(error, Unkept) else f"it raised {error!r}"}


def snapshot(value, within=()):
    """Its attributes, and the values of its properties and of its class's constants."""
    names = [*getattr(value, "__dict__", {})]
    for kind in type(value).__mro__:
        if not kind.__module__.startswith(("builtins", "pydantic", "typing", "abc")):
            names += [name for name, member in vars(kind).items() if isinstance(member, CLASS_VALUES)]
    names = [name for name in dict.fromkeys(names) if not name.startswith("__")]
    attributes = {name: attribute(value, name, (*within, id(value))) for name in names}
    return {"$": "object", "class": name_of(type(value)), "value": attributes}


def loaded_class(module, name):
    """None unless the reward's file has defined or imported it."""
    return functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))


class Ended:
    """Stands for an object: `isinstance` takes it for one, and has its attributes and its class's methods."""

    def __init__(self, name, attributes):
        self.__kind = loaded_class(*name) or type(name[1], (), {})
        self.__attributes = attributes

    @property
    def __class__(self):
        return self.__kind

    def __getattr__(self, name):
        if name not in self.__attributes:
            member = inspect.getattr_static(self.__kind, name, self)
            if member is self:
                raise AttributeError(f"'{self.__kind.__name__}' object has no attribute '{name}'")
            return member.__get__(self, self.__kind) if hasattr(member, "__get__") else member
        try:
            value = restored(self.__attributes[name])
        except Unkept as error:
            # No AttributeError, which a default in getattr would hide.
            advice = "Read it in a property or in get_reward"
            raise Unkept(f"{name} was not kept after the episode: {error}. {advice}") from None
        setattr(self, name, value)
        return value


def restored(value):
    if isinstance(value, list):
        return [restored(item) for item in value]
    if not isinstance(value, dict):
        return value
    kind, inner = value.get("$"), value.get("value")
    if kind is None:
        return {key: restored(item) for key, item in value.items()}
    if kind == "lost":
        raise Unkept(value["why"])
    if kind == "object":
        return Ended(value["class"], inner)
    if kind == "number":
        return json.loads(inner)
    if kind == "enum":
        own = loaded_class(*value["class"])
        return own(restored(inner)) if isinstance(own, enum.EnumMeta) else restored(inner)
    if kind == "array":
        import numpy

        return numpy.array(restored(inner))
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](restored(inner))
    pairs = dict(restored(inner))
    return Counter(pairs) if kind == "counter" else pairs
