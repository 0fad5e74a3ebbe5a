"""The tests' end of the channel, which trusts nothing: all that a program may do to the tests, or learn of them."""

import operator
import sys
from builtins import isinstance, issubclass  # noqa: UP029 - the originals, which believe no mirror
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    ModuleType,
    TracebackType,
)

from channel import Channel, bound, copied, invoke
from mirrors import SPECIAL, Mirror, is_dunder, is_handle, make_mirror
from values import look_up

OWN = ("tests", "__main__", "solution")
READABLE = SPECIAL | {"__name__", "__qualname__", "__module__", "__doc__", "__dataclass_fields__", "__match_args__"}
COMPARISONS = {f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")}
# The other operand of these is often the expected answer, as in `abs(f(x) - 3) < 1e-9`.
TELLING = {f"__{name}__": (getattr(operator, name), False) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
TELLING |= {
    f"__{side}{name}__": (getattr(operator, name), side == "r")
    for name in ("sub", "truediv", "floordiv", "mod", "xor")
    for side in ("", "r", "i")
}
ABSENT = object()


def is_open(value, name):
    """Whether a program may read this attribute of one of the tests' objects."""
    if is_dunder(name):
        return name in READABLE and not (isinstance(value, type) and name in SPECIAL)
    if isinstance(value, look_up("unittest.mock", "NonCallableMock") or ()):
        return not (name.startswith("_") or hasattr(type(value), name) or name == "method_calls")
    if isinstance(value, look_up("unittest.case", "TestCase") or ()) or (isinstance(value, str) and "format" in name):
        return False
    return not name.startswith("_") or type(value).__module__ in OWN or isinstance(value, (type, FunctionType))


class Guarded(Channel):
    def __init__(self, scope, survey, seconds, report):
        super().__init__(0, seconds)
        self.seconds, self.report = seconds, report
        self.scope, self.survey, self.names = scope, survey, survey.names
        self.given, self.strangers, self.classes = {}, {}, []
        # The program's globals that the tests may take, and the values of those that they may set.
        self.wanted, self.shared = set(), {}
        self.patches = {}

    def pause(self):
        """Says once that messages have taken a tenth of the time."""
        super().pause()
        if self.report and self.resumed - (self.seconds - self.left) > self.seconds / 10:
            self.report("talkative")
            self.report = None

    def perform(self, operation, target, *args):
        if self.heap.numbers.get(id(target)) not in self.heap.lent:
            raise TypeError("the tests did not give the program this object")
        if isinstance(target, type) and target.__module__ not in OWN:
            raise (AttributeError if operation == "getattr" else TypeError)("this class belongs to the tests")
        if operation == "call":
            return invoke(target, *args)
        if operation == "copy":
            return copied(target, *args)
        if operation == "dir":
            return dir(target)
        name = str.__str__(args[0])
        if operation == "special" and name in SPECIAL:
            return invoke(bound(type(target), name, target, type(target)), *args[2:])
        if operation == "getattr" and name == "__dict__" and not isinstance(target, type):
            return {key: item for key, item in vars(target).items() if is_open(target, key)}
        if operation == "getattr" and is_open(target, name):
            return getattr(target, name)
        is_method = isinstance(target, type) or isinstance(getattr(type(target), name, None), FunctionType)
        if operation in ("setattr", "delattr") and is_open(target, name) and not (is_dunder(name) or is_method):
            return (setattr if operation == "setattr" else delattr)(target, name, *args[1:])
        raise AttributeError(f"{type(target).__name__!r} object has no attribute {name!r}")

    def name_of(self, value):
        """A library's modules, classes and functions go by name, so that a program uses its own copies."""
        if isinstance(value, (FrameType, CodeType, TracebackType)):
            return "builtins", "None"
        if is_handle(value) or type(value) is Mirror:
            return None
        if isinstance(value, ModuleType):
            return value.__name__, ""
        if isinstance(value, (type, FunctionType, BuiltinFunctionType)):
            name = value.__module__, value.__qualname__
            if name[0] not in OWN and look_up(*name) is value:
                self.given[name] = value
                return name
        return None

    def named(self, module, name):
        return self.given[module, name]

    def uncommon(self, module, name):
        """An exception of a module that the tests have not imported."""
        if (module, name) not in self.strangers:
            self.strangers[module, name] = make_mirror(self, [Exception], name, name, module, None, {}, False)
        return self.strangers[module, name]

    def watch(self):
        """Notes what the tests may patch, as it is before they run."""
        for module, name in self.survey.patched:
            self.patches[module, name] = [vars(sys.modules[module]).get(name, ABSENT)] * 2

    def rebound(self):
        changes = []
        for (module, name), seen in self.patches.items():
            now = vars(sys.modules[module]).get(name, ABSENT)
            if now is not seen[1]:
                seen[1] = now
                changes.append((module, name) if now is seen[0] or now is ABSENT else (module, name, now))
        for name, before in self.shared.items():
            if self.scope.get(name, before) is not before:
                self.shared[name] = self.scope[name]
                changes.append(("solution", name, self.scope[name]))
        return changes

    def rebind(self, name, *value):
        if type(name) is not str or name not in self.wanted:
            return
        if not value:
            self.scope.pop(name, None)
            return
        self.scope[name] = value[0]
        if name in self.survey.shared:
            self.shared[name] = value[0]

    def admitted(self, error, iterating):
        kind = type(error)
        if not issubclass(kind, BaseException):
            return self.broken("the program sent nonsense")
        if issubclass(kind, SystemExit) and "SystemExit" not in self.names:
            return self.broken("the program called exit")
        # From a call, StopIteration would quietly end a test's `all(map(...))`.
        if issubclass(kind, StopIteration) and not iterating and "StopIteration" not in self.names:
            return RuntimeError("StopIteration")
        return error

    def special(self, instance, name, owner, args, keywords):
        """A program is not shown the data that its result is compared with, unless its class is what is tested."""
        forward = super().special
        tested = any(type.__subclasscheck__(kind, type(instance)) for kind in self.classes)
        if name in TELLING and not tested and not is_handle(args[0]):
            function, reflected = TELLING[name]
            kind = type(args[0])
            data = self.ask("as_data", instance, kind if self.heap.is_common(kind) else float)
            if data is None or is_handle(data):
                return NotImplemented
            return function(args[0], data) if reflected else function(data, args[0])
        if (
            name == "__contains__"
            and not tested
            and not is_handle(args[0])
            and "__iter__" in type.__dir__(type(instance))
        ):
            return any(item is args[0] or item == args[0] for item in instance)
        result = forward(instance, name, owner, args, keywords)
        if name in COMPARISONS and result is not NotImplemented and self.ask("equals_anything", instance):
            return NotImplemented
        # A program's `with` does not swallow a failed assertion.
        if name == "__exit__" and isinstance(args[1], AssertionError):
            return False
        return result
