"""How the tests' process and the solution's talk. They take turns, and either may call the other while it answers."""

import os
import sys
from _thread import RLock
from json import JSONDecoder, JSONEncoder
from time import process_time

from heap import Heap
from mirrors import recognise_mirrors

# What one call across adds to the stack, which is not counted against the code's own recursion.
FRAMES = 7
# More of it, for the deeply nested values of a message.
NESTING = 4000
# What a shell reports for SIGXCPU.
OUT_OF_TIME = 152
to_json = JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
from_json = JSONDecoder().decode
get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit


class Broken(BaseException):
    """The other side exited, or sent nonsense. `except Exception` in a test does not catch it."""


def bound(owner, name, instance, kind):
    """A class's attribute, as an instance of `kind` finds it."""
    for base in owner.__mro__:
        if name in vars(base):
            member = vars(base)[name]
            return type(member).__get__(member, instance, kind) if hasattr(type(member), "__get__") else member
    raise TypeError(f"{owner.__name__!r} object does not support {name}")


def invoke(function, names, *values):
    """The last values are the keyword arguments that `names` lists."""
    split = len(values) - len(names or ())
    return function(*values[:split], **dict(zip(names or (), values[split:])))


def copied(value, deep):
    import copy

    return copy.deepcopy(value) if deep else copy.copy(value)


class Channel:
    """A side says what the other may do (`perform`), and which globals it has rebound (`rebound`, `rebind`)."""

    def __init__(self, first, seconds):
        os.set_blocking(4, True)
        self.reader, self.writer = open(4, "rb"), open(4, "wb", closefd=False)  # noqa: SIM115 - open until the exit
        self.first, self.heap = first, Heap(self, first)
        self.faults, self.used = 0, False
        # For the mirrors of the set-up's classes: this side's own copies, which its subclasses extend.
        self.copies = {}
        # Held by whichever of a program's threads is talking, and how many questions it has open.
        self.turn, self.asking = RLock(), 0
        # Processor time: what is left for this side's own code, and when that last took over.
        self.left, self.resumed = seconds, process_time()

    def pause(self):
        """This side's own code stops here, and what messages cost is not counted."""
        self.left -= process_time() - self.resumed
        if self.left < 0:
            os._exit(OUT_OF_TIME)

    def meets(self, module, name):
        if (module, name) != ("builtins", "function") or "inspect" in sys.modules or "types" in self.names:
            recognise_mirrors()

    def broken(self, why):
        self.faults += 1
        return Broken(why)

    def send(self, kind, *items):
        rebound = self.rebound()
        set_limit(get_limit() + NESTING)
        try:
            line = to_json([kind, len(items), *self.heap.pack([*items, *rebound])])
            self.writer.write(line.encode("utf-8", "surrogatepass") + b"\n")
            self.writer.flush()
        except OSError:
            raise self.broken("the program ended") from None
        except Exception as error:
            raise self.broken(f"a value could not be sent ({type(error).__name__})") from None
        finally:
            set_limit(get_limit() - NESTING)

    def receive(self):
        try:
            line = self.reader.readline()
        except OSError:
            line = b""
        set_limit(get_limit() + NESTING)
        try:
            kind, length, *packed = from_json(line.decode("utf-8", "surrogatepass"))
            items = self.heap.unpack(*packed)
            for change in items[length:]:
                self.rebind(*change)
            return str.__str__(kind), items[:length]
        except Exception:
            raise self.broken("the program sent nonsense" if line else "the program ended") from None
        finally:
            set_limit(get_limit() - NESTING)

    def answer(self, operation, args):
        set_limit(get_limit() + FRAMES)
        self.resumed = process_time()
        try:
            reply = "value", self.perform(operation, *args)
        except Broken:
            raise
        except BaseException as error:
            reply = "error", error.with_traceback(None)
        self.pause()
        args.clear()
        self.send(*reply)
        set_limit(get_limit() - FRAMES)

    def ask(self, operation, *args):
        with self.turn:
            self.pause()
            self.used, self.asking = True, self.asking + 1
            try:
                return self.converse(operation, args)
            finally:
                self.resumed, self.asking = process_time(), self.asking - 1

    def converse(self, operation, args):
        self.send(operation, *args)
        while True:
            kind, items = self.receive()
            if kind not in ("value", "error"):
                self.answer(kind, items)
            elif len(items) != 1:
                raise self.broken("the program sent nonsense")
            elif kind == "value":
                return items[0]
            else:
                raise self.admitted(items.pop(), operation == "special" and args[1] == "__next__")

    def apply(self, operation, target, args, keywords):
        return self.ask(operation, *target, tuple(keywords) or None, *args, *keywords.values())

    def special(self, instance, name, owner, args, keywords):
        return self.apply("special", [instance, name, owner], args, keywords)

    def admitted(self, error, iterating):
        return error
