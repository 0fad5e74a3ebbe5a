"""What every Python worker shares. Needs only Python 3.8's standard library.

Requests and replies are lines of JSON on descriptor 3, which leaves stdout and stderr to the user.
The messages are described in src/worker/protocol.ts.
"""

import inspect
import json
import math
import os
import socket
import sys
import threading
import traceback

from rlr_imports import own_imports
from rlr_loading import load

CHANNEL = 3


def describe(error, path, package=()):
    """The error, and the deepest line of the user's own code that it passed through."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        places.append((error.filename, error.lineno))
        message = error.msg
    fault = {"message": f"{type(error).__name__}: {message}" if message else type(error).__name__}
    for file, line in places:
        is_own = any(
            file.startswith(os.path.join(folder, "")) and "site-packages" not in file[len(folder) :]
            for folder in (os.path.dirname(path), *package)
        )
        if is_own and os.path.dirname(file) != os.path.dirname(__file__):
            fault.update(file=file, line=line)
    return fault


def own_functions(module):
    return [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not name.startswith("_")
    ]


def chosen(module, name, fits=callable):
    """The module's member of that name, or with no name the only one of its own that fits."""
    own = [key for key, one in vars(module).items() if fits(one) and getattr(one, "__module__", 0) == module.__name__]
    if name is None and len(own) == 1:
        name = own[0]
    if name is None or not hasattr(module, name):
        fault = "put the name of what to use after the file, with a colon" if name is None else f'it has no "{name}"'
        raise LookupError(f"{fault}. It defines {', '.join(own) or 'nothing that fits'}.")
    return getattr(module, name)


def finite(reward):
    if not hasattr(reward, "__float__") or not math.isfinite(reward):
        raise ValueError(f"its reward is {repr(reward)[:80]}, not a finite number")
    return float(reward)


def plain(value):
    """NumPy's and PyTorch's arrays and scalars as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


class Worker:
    """Loads the user's file or module, `path`. If that fails, it tells rlr and exits."""

    def __init__(self, path):
        os.set_inheritable(CHANNEL, False)
        self.channel = socket.socket(fileno=CHANNEL)
        self.channel.setblocking(True)
        self.sending = threading.Lock()
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        sys.argv = [path]
        # A process that multiprocessing spawns imports the worker's script again.
        sys.path.append(os.path.dirname(__file__))
        self.path, self.package = path, ()
        try:
            self.module, self.package = load(path)
        except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
            self.refuse(self.fault(error))

    def send(self, message):
        line = json.dumps(message).encode() + b"\n"
        with self.sending:
            self.channel.sendall(line)

    def refuse(self, greeting):
        self.send(greeting)
        sys.exit()

    def fault(self, error):
        return {"fault": describe(error, self.path, self.package)}

    def function(self, name):
        """The module's callable of that name. If it has none, this tells rlr and exits."""
        found = getattr(self.module, name or "", None)
        return found if callable(found) else self.refuse({"functions": own_functions(self.module)})

    def requests(self):
        """Says that the worker is ready, then gives each request until rlr closes the channel."""
        self.send({"ready": True, "imports": own_imports(self.module, self.package)})
        return map(json.loads, self.channel.makefile("rb"))
