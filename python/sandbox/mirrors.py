"""Mirrors of the other process's classes. They have the same names and ancestors, and send on what is done to them."""

import builtins
from builtins import isinstance, issubclass  # noqa: UP029 - the originals, which `recognise_mirrors` replaces
from types import MethodType

ARITHMETIC = ["add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "divmod", "pow", "lshift", "rshift"]
ARITHMETIC += ["and", "or", "xor"]
OTHERS = """eq ne lt le gt ge hash bool str repr format bytes int float complex index round trunc floor ceil neg pos abs
invert len iter next reversed contains getitem setitem delitem missing call enter exit get set delete fspath array"""
SPECIAL = {f"__{name}__" for name in OTHERS.split() + [side + name for name in ARITHMETIC for side in ("", "r", "i")]}
LOCAL = {
    "__class__",
    "__copy__",
    "__deepcopy__",
    "__traceback__",
    "__context__",
    "__suppress_context__",
    "with_traceback",
}


def is_handle(value):
    return type(type(value)) is Mirror


def is_dunder(name):
    return name.startswith("__") and name.endswith("__")


def side_of(mirror):
    return type.__getattribute__(mirror, "__side__")


def fetch(side, owner, name):
    # Through these, NumPy would read any address, or leave a comparison to the other process.
    if name.startswith("__array_") and name != "__array__":
        raise AttributeError(name)
    return side.ask("getattr", owner, name)


class Mirror(type):
    def __new__(cls, name, bases, namespace, **keywords):
        """A subclass is made beside its parent, with handles for its methods."""
        side = side_of(next(base for base in bases if type(base) is Mirror))
        if any(base in side.copies for base in bases):
            bases = tuple(side.copies.get(base, base) for base in bases)
            return type(bases[0])(name, bases, namespace, **keywords)
        cell = namespace.pop("__classcell__", None)
        mirror = side.ask("subclass", name, bases, dict(namespace), keywords)
        if cell is not None:
            cell.cell_contents = mirror
        return mirror

    def __call__(cls, /, *args, **keywords):
        return side_of(cls).apply("call", [cls], args, keywords)

    def __getattribute__(cls, name):
        return type.__getattribute__(cls, name) if is_dunder(name) else fetch(side_of(cls), cls, name)

    def __getattr__(cls, name):
        if not is_dunder(name):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        return fetch(side_of(cls), cls, name)

    def __setattr__(cls, name, value):
        # As in `ListNode.__lt__ = ...`, which changes the tests' class for the program alone.
        if side_of(cls).first == 1 and name in SPECIAL:
            return type.__setattr__(cls, name, value)
        side_of(cls).ask("setattr", cls, name, value)

    def __delattr__(cls, name):
        side_of(cls).ask("delattr", cls, name)

    def __instancecheck__(cls, value):
        return cls.__subclasscheck__(type(value))

    def __subclasscheck__(cls, kind):
        if cls in side_of(cls).copies and issubclass(kind, side_of(cls).copies[cls]):
            return True
        return type.__subclasscheck__(cls, kind) or (cls.__virtual__ and side_of(cls).ask("issubclass", kind, cls))

    def __eq__(cls, other):
        return cls is other or stands_for(cls, other)

    def __bool__(cls):
        return True

    __hash__ = type.__hash__


def of_class(name):
    return lambda cls, *args: side_of(cls).apply("special", [cls, name, None], args, {})


# What an enumeration answers to.
for name in ("__iter__", "__reversed__", "__len__", "__getitem__", "__contains__"):
    setattr(Mirror, name, of_class(name))


class Member:
    """For `super()`, which reads a class's own dictionary."""

    def __init__(self, name):
        self.name = name

    def __set_name__(self, owner, _):
        self.owner = owner

    def __get__(self, instance, kind=None):
        side = side_of(self.owner)
        if self.name not in SPECIAL:
            return side.ask("member", self.owner, self.name, instance, kind)

        def method(instance, /, *args, **keywords):
            return side.special(instance, self.name, self.owner, args, keywords)

        return method if instance is None else MethodType(method, instance)

    def __call__(self, instance, *args):
        """Python calls a class's `__get__` without binding it."""
        return self.__get__(instance)(*args)


def describe_class(kind):
    """Its names, and whether its metaclass may count other classes as its subclasses."""
    members = {name: value is not None for name, value in vars(kind).items() if type(name) is str}
    doc = vars(kind).get("__doc__")
    doc = doc if type(doc) is str and kind.__module__ != "builtins" else None
    return [kind.__name__, kind.__qualname__, str(kind.__module__), doc, members, type(kind) is not type]


def make_mirror(side, bases, name, qualname, module, doc, members, virtual):
    def read(self, name):
        return object.__getattribute__(self, name) if name in LOCAL else fetch(side, self, name)

    def write(self, name, value):
        return object.__setattr__(self, name, value) if name in LOCAL else side.ask("setattr", self, name, value)

    namespace = {
        name: Member(name) if present or name not in SPECIAL else None
        for name, present in members.items()
        if name in SPECIAL or name in ("__init__", "__post_init__") or not is_dunder(name)
    }
    namespace |= {
        "__qualname__": qualname,
        "__module__": module,
        "__doc__": doc,
        "__side__": side,
        "__virtual__": virtual and side.first == 0,
        "__getattribute__": read,
        "__setattr__": write,
        "__delattr__": lambda self, name: side.ask("delattr", self, name),
        "__dir__": lambda self: side.ask("dir", self),
        "__copy__": lambda self: side.ask("copy", self, False),
        "__deepcopy__": lambda self, _: side.ask("copy", self, True),
    }
    if not all(type(base) is Mirror or side.heap.is_common(base) for base in bases):
        raise ValueError("this class is not for the sender to extend")
    side.meets(module, name)
    return type.__new__(Mirror, name, tuple(bases), namespace)


def stands_for(mirror, kind):
    """Whether it mirrors the other process's copy of a class: a library's, such as Enum, or one that both define."""
    if type(mirror) is not Mirror or type(kind) is Mirror or not isinstance(kind, type):
        return False
    modules = {mirror.__module__, kind.__module__}
    from_library = len(modules) == 1 and modules.isdisjoint(("tests", "__main__", "solution"))
    return mirror.__qualname__ == kind.__qualname__ and (from_library or modules == {"tests", "solution"})


def recognise_mirrors():
    def descends(kind, wanted):
        options = (
            wanted
            if type(wanted) is tuple
            else getattr(wanted, "__args__", [wanted])
            if type(wanted) is not Mirror
            else []
        )
        return any(stands_for(base, option) for base in kind.__mro__ for option in options)

    builtins.isinstance = lambda value, wanted: (
        isinstance(value, wanted) or (is_handle(value) and descends(type(value), wanted))
    )
    builtins.issubclass = lambda kind, wanted: (
        issubclass(kind, wanted) or (type(kind) is Mirror and descends(kind, wanted))
    )
