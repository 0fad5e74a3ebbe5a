"""Holds a solution, and does to its objects what the tests' process asks. It is never told the tests."""

import os
import sys
from time import sleep
from types import new_class

from channel import Broken, Channel, bound, copied, invoke
from values import fixed, look_up

ABSENT = object()


def holds(check):
    try:
        return bool(check())
    except Exception:
        return False


def as_data(heap, value, kind):
    """Data that `value` says it equals, to stand for it beside data of this kind. None if there is none."""
    if holds(lambda: value == object()):
        return None
    slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
    fields = [*getattr(value, "__dict__", {}).values(), *(getattr(value, name, None) for name in slots)]
    makers = [lambda: fixed(kind)[1](kind, *fixed(kind)[0](value)), lambda: kind(value)]
    makers += [lambda: float(value), lambda: int(value), *(lambda field=field: field for field in fields)]
    for make in [*makers, lambda: kind(fields), lambda: fields[0] / fields[1], lambda: kind(fields[0], *fields[1:])]:
        try:
            data = make()
            if heap.is_common(type(data)) and (value == data or not (value < data or value > data)):
                return data
        except Exception:  # noqa: S112 - the next may do
            continue
    return None


class Solution(Channel):
    names = ("types",)

    def __init__(self, seconds):
        super().__init__(1, seconds)
        self.module = sys.modules["solution"] = type(sys)("solution")
        self.globals, self.originals, self.given = {}, {}, {}
        self.operations = {function.__name__: function for function in (getattr, setattr, delattr, dir, issubclass)}
        self.operations |= {
            "load": self.load,
            "call": invoke,
            "sleep": sleep,
            "copy": copied,
            "member": bound,
            "special": lambda value, name, owner, *rest: invoke(
                bound(owner or type(value), name, value, type(value)), *rest
            ),
            "subclass": lambda name, bases, members, more: new_class(
                name, bases, more, lambda own: own.update(members)
            ),
            "as_data": lambda value, kind: as_data(self.heap, value, kind),
            "equals_anything": lambda value: holds(lambda: value == object()),
        }

    def perform(self, operation, *args):
        if self.asking:
            return self.operations[operation](*args)
        # The tests are waiting, so any thread may call them.
        self.turn.release()
        try:
            return self.operations[operation](*args)
        finally:
            self.turn.acquire()

    def load(self, opening, classes, sources, wanted):
        exec(opening, vars(self.module))
        self.copies = {kind: getattr(self.module, name) for name, kind in classes.items()}
        vars(self.module).update(classes)
        for source in sources:
            exec(compile(source, "solution.py", "exec"), vars(self.module))
        self.globals = dict.fromkeys(wanted, ABSENT)

    def rebound(self):
        now = vars(self.module)
        changed = [name for name, before in self.globals.items() if now.get(name, ABSENT) is not before]
        self.globals.update({name: now.get(name, ABSENT) for name in changed})
        return [(name, now[name]) if name in now else (name,) for name in changed]

    def rebind(self, module, name, *value):
        """Without a value, the tests have undone their patch."""
        owner = self.named(module, "")
        original = self.originals.setdefault((module, name), getattr(owner, name, ABSENT))
        setattr(owner, name, value[0] if value else original)
        if module == "solution":
            self.globals[name] = value[0]
        elif not value and original is ABSENT:
            delattr(owner, name)

    def named(self, module, name):
        if module not in sys.modules:
            __import__(module)
        found = look_up(module, name) if name else sys.modules[module]
        if module != "solution":
            self.given[id(found)] = (module, name), found
        return found

    def uncommon(self, module, name):
        return self.named(module, name)

    def name_of(self, value):
        return id(value) in self.given and not isinstance(value, type(sys)) and self.given[id(value)][0]


def run(job):
    solution = Solution(job["own_seconds"])
    solution.turn.acquire()
    try:
        while True:
            solution.answer(*solution.receive())
    except Broken:
        # Without waiting for its threads.
        os._exit(0)
