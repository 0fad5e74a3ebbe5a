"""The types whose objects each process holds a copy of: how one is taken apart, and put together again."""

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from itertools import chain
from types import SimpleNamespace


def path_of(kind):
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__qualname__}"


def clock(time):
    return time.hour, time.minute, time.second, time.microsecond, time.tzinfo, time.fold


def with_fold(kind, *parts):
    return kind(*parts[:-1], fold=parts[-1])


def new(kind, *parts):
    return kind(*parts)


def as_text(value):
    return [str(value)]


# For each type that never changes: an object's parts, and what makes it of them.
FIXED = {
    "builtins.int": (lambda v: [hex(v)], lambda _, text: int(text, 16)),
    "builtins.float": (lambda v: [float.hex(v)], lambda _, text: float.fromhex(text)),
    "builtins.str": (lambda v: [str.__str__(v)], new),
    "builtins.bytes": (lambda v: [bytes.hex(v)], lambda _, text: bytes.fromhex(text)),
    "builtins.complex": (lambda v: [v.real, v.imag], new),
    "builtins.tuple": (tuple.__iter__, lambda _, *items: items),
    "builtins.frozenset": (frozenset.__iter__, lambda _, *items: frozenset(items)),
    **dict.fromkeys(["builtins.range", "builtins.slice"], (lambda v: [v.start, v.stop, v.step], new)),
    "datetime.date": (lambda v: [v.year, v.month, v.day], new),
    "datetime.time": (clock, with_fold),
    "datetime.datetime": (lambda v: [v.year, v.month, v.day, *clock(v)], with_fold),
    "datetime.timedelta": (lambda v: [v.days, v.seconds, v.microseconds], new),
    "datetime.timezone": (lambda v: v.__getinitargs__(), new),
    "zoneinfo.ZoneInfo": (lambda v: [v.key], new),
    "time.struct_time": (tuple, lambda kind, *items: kind(items)),
    "fractions.Fraction": (lambda v: [v.numerator, v.denominator], new),
    "re.Pattern": (lambda v: [v.pattern, v.flags], lambda _, *parts: sys.modules["re"].compile(*parts)),
    **dict.fromkeys(["decimal.Decimal", "uuid.UUID"], (as_text, new)),
    **{f"pathlib.{name}Path": (as_text, new) for name in ("Posix", "PurePosix", "PureWindows")},
    **{f"ipaddress.IPv{v}{name}": (as_text, new) for v in (4, 6) for name in ("Address", "Network", "Interface")},
}
CONSTANTS = {"builtins.ellipsis": "Ellipsis", "builtins.NotImplementedType": "NotImplemented"}
CONSTANTS |= {"dataclasses._MISSING_TYPE": "MISSING"}
SCALARS = (int, float, str, bytes, complex, tuple, frozenset)


class Changing:
    """A type whose objects change in place. One is made empty, of its `outline`, and filled later, so it may hold itself."""

    # Whether the items are made anew at each reading, so that only their values can show a change.
    raw = False

    def __init__(self, base):
        self.base = base

    def outline(self, value):
        return []

    def empty(self, kind):
        return self.base.__new__(kind)

    def items(self, value):
        return list(self.base.__iter__(value))

    def fill(self, value, items):
        self.base.clear(value)
        (set.update if self.base is set else self.base.extend)(value, items)


class Queue(Changing):
    def outline(self, value):
        return [value.maxlen]

    def empty(self, kind, most):
        value = deque.__new__(kind)
        deque.__init__(value, (), most)
        return value


class Table(Changing):
    def items(self, value):
        return list(chain.from_iterable(self.base.items(value)))

    def fill(self, value, items):
        self.base.clear(value)
        for key, item in zip(items[::2], items[1::2]):
            self.base.__setitem__(value, key, item)


class Defaults(Table):
    def items(self, value):
        return [defaultdict.default_factory.__get__(value), *super().items(value)]

    def fill(self, value, items):
        defaultdict.default_factory.__set__(value, items[0])
        super().fill(value, items[1:])


class Attributes(Changing):
    def items(self, value):
        return Table(dict).items(object.__getattribute__(value, "__dict__"))

    def fill(self, value, items):
        Table(dict).fill(object.__getattribute__(value, "__dict__"), items)


class Error(Attributes):
    def outline(self, value):
        if self.base.__name__.endswith("ExceptionGroup"):
            return [value.message, value.exceptions]
        return []

    def empty(self, kind, *outline):
        return self.base.__new__(kind, *outline)

    def fields(self):
        more = ["errno", "strerror", "filename", "filename2"] if issubclass(self.base, OSError) else []
        return [getattr(self.base, name) for name in ("args", "__cause__", *more)]

    def items(self, value):
        return [field.__get__(value) for field in self.fields()] + super().items(value)

    def fill(self, value, items):
        try:
            # This sets such fields as StopIteration's `value`.
            self.base.__init__(value, *items[0])
        except TypeError:
            pass
        for field, item in zip(self.fields(), items):
            if item is not None:
                field.__set__(value, item)
        super().fill(value, items[len(self.fields()) :])


class Buffer(Changing):
    raw = True

    def outline(self, value):
        return [] if self.base is bytearray else [value.typecode]

    def empty(self, kind, *outline):
        return self.base.__new__(kind, *outline)

    def items(self, value):
        return [bytes(memoryview(value))]

    def fill(self, value, items):
        self.base.__setitem__(value, slice(None), self.base(*self.outline(value), items[0]))


class Array(Changing):
    """NumPy's."""

    def __init__(self, base, raw):
        self.base, self.raw = base, raw

    def outline(self, value):
        return [value.shape, value.dtype]

    def empty(self, _, shape, dtype):
        return sys.modules["numpy"].zeros(shape, dtype)

    def items(self, value):
        return [value.tobytes()] if self.raw else list(value.flat)

    def fill(self, value, items):
        if not self.raw:
            for at, item in enumerate(items):
                value.flat[at] = item
        elif value.nbytes:
            value[...] = sys.modules["numpy"].frombuffer(items[0], value.dtype).reshape(value.shape)


CHANGING = {list: Changing(list), set: Changing(set), deque: Queue(deque), bytearray: Buffer(bytearray)}
CHANGING |= {dict: Table(dict), Counter: Table(dict), OrderedDict: Table(OrderedDict)}
CHANGING |= {defaultdict: Defaults(defaultdict), SimpleNamespace: Attributes(SimpleNamespace)}
COMMON = {path_of(kind): kind for kind in (*CHANGING, *SCALARS, object, type, bool, type(None))}


def changing(kind, holds_objects=False):
    """How objects of this class change in place, or None if they are not copied as such."""
    for base in kind.__mro__:
        if base in CHANGING:
            return CHANGING[base]
        if issubclass(base, BaseException) and getattr(sys.modules["builtins"], base.__name__, None) is base:
            return Error(base)
    path = path_of(kind)
    return (
        Buffer(kind) if path == "array.array" else Array(kind, not holds_objects) if path == "numpy.ndarray" else None
    )


def fixed(kind):
    path = path_of(kind)
    numpy = path.startswith("numpy.") and sys.modules["numpy"]
    if numpy and issubclass(kind, numpy.generic):
        return lambda v: [v.dtype, v.tobytes()], lambda _, dtype, raw: numpy.frombuffer(raw, dtype)[0]
    if numpy and issubclass(kind, numpy.dtype):
        return lambda v: [v.descr if v.names else v.str], lambda _, text: numpy.dtype(text)
    return FIXED.get(path)


def look_up(module, name):
    """Among the modules that are already imported."""
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def common_class(module, name):
    """A class that means the same in both processes, and that is safe to take on the other's word. Else None."""
    top = module.partition(".")[0]
    path = f"{top}.{name}"
    if path in COMMON:
        return COMMON[path]
    if path in FIXED or path == "array.array" or top == "numpy":
        __import__(top)
        module = module if module in sys.modules else top
    kind = look_up(module, name)
    if not isinstance(kind, type):
        return None
    if issubclass(kind, BaseException):
        # With unittest's own exceptions, a program could skip a test.
        return kind if top == "numpy" or (top in sys.stdlib_module_names and top != "unittest") else None
    return kind if path in ("array.array", "numpy.ndarray", "inspect._empty") or fixed(kind) else None


def constant_name(value):
    path = path_of(type(value))
    return value.name if path == "dataclasses._FIELD_BASE" else CONSTANTS.get(path)


def constant(name):
    if name in ("Ellipsis", "NotImplemented"):
        return look_up("builtins", name)
    return vars(__import__("dataclasses"))[name] if name == "MISSING" or name.startswith("_FIELD") else None
