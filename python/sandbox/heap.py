"""The objects that both processes know, by number, so that identity, aliasing and changes in place carry across.

Data is copied, and each message brings the other side's copies up to date. Any other object stays where it is, and the
other side gets a handle: an instance of a mirror of its class.
"""

import sys
from itertools import compress, count
from operator import is_not

from mirrors import Mirror, describe_class, make_mirror
from values import (
    CHANGING,
    SCALARS,
    changing,
    common_class,
    constant,
    constant_name,
    fixed,
)

# JSON cannot carry the longest integers.
LONG = 1 << 64


class Heap:
    def __init__(self, side, first):
        self.side, self.counter = side, count(first, 2)
        self.objects, self.numbers, self.lent = {}, {}, set()
        # For each copy that can change: how, and its items as both sides last knew them.
        self.watched = {}
        self.unsent, self.common, self.crowd, self.reading = [], {}, 64, 0

    def add(self, value, number=None):
        number = next(self.counter) if number is None else number
        self.objects[number], self.numbers[id(value)] = value, number
        return number

    def forget(self, number):
        key = id(self.objects.pop(number, None))
        if self.numbers.get(key) == number:
            del self.numbers[key]
        self.watched.pop(number, None)
        self.lent.discard(number)

    def is_common(self, kind):
        if id(kind) not in self.common:
            found = type(kind) is not Mirror and common_class(str(kind.__module__), kind.__qualname__) is kind
            self.common[id(kind)] = found, kind
        return self.common[id(kind)][0]

    def encode_class(self, kind, as_base=False):
        # A handle can hold built-in data, but not a date or an array, so as bases those are mirrored too.
        if self.is_common(kind) and (
            not as_base or kind in (object, *SCALARS, *CHANGING) or issubclass(kind, BaseException)
        ):
            return ["common", kind.__module__, kind.__qualname__]
        if id(kind) in self.numbers:
            return ["known", self.numbers[id(kind)]]
        bases = [self.encode_class(base, True) for base in kind.__bases__]
        self.lent.add(number := self.add(kind))
        return ["class", number, bases, describe_class(kind)]

    def encode(self, value, outermost=False):
        """A number or a text keeps its identity only where it is itself an argument or a result."""
        kind = type(value)
        if value is None or kind is bool or (kind is int and -6 < value < 257):
            return value
        if not issubclass(kind, type) and id(value) in self.numbers:
            return ["known", self.numbers[id(value)]]
        if kind is str or (kind is int and -LONG < value < LONG) or (kind is float and value == value):  # noqa: PLR0124 - NaN
            return ["plain", self.add(value), value] if outermost else value
        common = self.is_common(kind) and kind is not object and kind is not type
        if not common:
            if name := self.side.name_of(value):
                return ["named", *name]
            if issubclass(kind, type):
                return self.encode_class(value)
            if name := constant_name(value):
                return ["constant", name]
        how = CHANGING.get(kind) or changing(kind, common and getattr(getattr(value, "dtype", 0), "hasobject", False))
        base = kind if common else next((base for base in SCALARS if issubclass(kind, base)), None)
        if how:
            parts = how.outline(value)
        else:
            parts = fixed(base)[0](int.__index__(value) if base is int else value) if base else []
        content = [self.encode_class(kind), [self.encode(part) for part in parts]]
        number = self.add(value)
        if not common:
            self.lent.add(number)
        if how:
            self.watched[number] = how, []
            self.unsent.append(number)
        return ["object", number, *content]

    def decode(self, data):
        if type(data) is not list:
            return data
        form, first, *rest = data
        if form == "known":
            return self.objects[first]
        if form == "common":
            return common_class(first, *rest) or self.side.uncommon(first, *rest)
        if form == "named":
            return self.side.named(first, *rest)
        if form == "constant":
            return constant(first)
        if first in self.objects or first % 2 == self.side.first:
            raise ValueError("the number is not the sender's to give")
        if form == "plain":
            value = rest[0]
        elif form == "class":
            value = make_mirror(self.side, [self.decode(base) for base in rest[0]], *rest[1])
        else:
            value = self.build(first, self.decode(rest[0]), [self.decode(part) for part in rest[1]])
        self.add(value, first)
        return value

    def build(self, number, kind, parts):
        if kind is not object and type(kind) is not Mirror and not self.is_common(kind):
            raise ValueError("this class is not for the sender to make")
        if how := CHANGING.get(kind) or changing(kind, len(parts) == 2 and getattr(parts[1], "hasobject", 0) is True):
            self.watched[number] = how, []
            return how.empty(kind, *parts)
        if kind is not object and type(kind) is not Mirror:
            return fixed(kind)[1](kind, *parts)
        base = next((base for base in SCALARS if issubclass(kind, base)), None)
        return base.__new__(kind, fixed(base)[1](base, *parts)) if base else object.__new__(kind)

    def change(self, number):
        """How many items are as they were, and those that follow. None if nothing has changed."""
        how, before = self.watched[number]
        now = how.items(self.objects[number])
        if how.raw:
            same = len(now) if now == before else 0
        else:
            same = next(compress(count(), map(is_not, before, now)), min(len(before), len(now)))
        if same == len(now) == len(before):
            return None
        self.watched[number] = how, now
        # Each copy of a set has an order of its own.
        same = 0 if how.base is set else same
        return [number, same, [self.encode(item) for item in now[same:]]]

    def release(self, numbers):
        """What only this table still holds needs no more keeping in step."""
        for number in numbers:
            if number not in self.lent and sys.getrefcount(self.objects[number]) <= 2:
                self.forget(number)
                yield number

    def pack(self, items):
        # While a message is being read, as when a handle is hashed, the copies are half filled.
        older = [] if self.reading else list(self.watched)
        data = [self.encode(item, True) for item in items]
        changes = [change for number in older if (change := self.change(number))]
        while self.unsent:
            if change := self.change(self.unsent.pop()):
                changes.append(change)
        released = list(self.release(older))
        if len(self.objects) > self.crowd and not self.reading:
            released += self.release(list(self.objects))
            self.crowd = 64 + 2 * len(self.objects)
        return [data, changes, released]

    def unpack(self, data, changes, released):
        self.reading += 1
        try:
            items = [self.decode(item) for item in data]
            filled = []
            for number, same, tail in changes:
                how, before = self.watched[number]
                filled.append((number, self.objects[number], how, before[:same] + [self.decode(item) for item in tail]))
            for number, value, how, content in filled:
                how.fill(value, content)
                if number in self.watched:
                    self.watched[number] = how, how.items(value)
            for number in released:
                self.forget(number)
            return items
        finally:
            self.reading -= 1
