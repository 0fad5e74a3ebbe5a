"""What the tests' text says, before any program is loaded. So no reply can change what is found here."""

import ast
import sys

STREAMS = [("sys", name) for name in ("stdin", "stdout", "stderr", "argv")]
PACKAGES = ("numpy", "pytest")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Ungradable(Exception):
    """The row's fault, whatever the program."""


def parsed(source):
    try:
        return ast.parse(source, "tests.py")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_import(node):
    """Of anything but the solution."""
    if type(node) is ast.Import:
        return all(alias.name != "solution" for alias in node.names)
    return type(node) is ast.ImportFrom and node.module not in ("solution", "__main__")


def is_record(node):
    """A class that only holds data, as ListNode does, and so can give no answer away."""
    return (
        type(node) is ast.ClassDef
        and not node.bases
        and all(
            part.name in ("__init__", "__repr__", "__str__", "__eq__", "__lt__", "__hash__")
            if isinstance(part, DEFINITIONS)
            else type(part) is ast.Expr or (type(part) is ast.AnnAssign and not part.value)
            for part in node.body
        )
    )


def run_statements(nodes, scope):
    exec(compile(ast.Module(nodes, []), "tests.py", "exec"), scope)


def is_literal(node):
    return not any(isinstance(part, (ast.Name, ast.Call)) for part in ast.walk(node))


def called(node):
    return {part.func.id for part in ast.walk(node) if isinstance(part, ast.Call) and isinstance(part.func, ast.Name)}


def require(module):
    top = module.partition(".")[0]
    if top == "solution":
        return
    if top not in sys.stdlib_module_names and top not in PACKAGES:
        raise Ungradable(f"the tests import {top}, and only the standard library, numpy and pytest are supported")
    try:
        __import__(module)
    except ImportError:
        if top in PACKAGES:
            raise Ungradable(f"the tests import {top}: set sandbox.python to a Python that has it") from None


class Survey:
    def __init__(self, suite):
        """A case that is not text was written by a model, and is not read here."""
        texts = [suite["setup"], *(case if isinstance(case, str) else "" for case in suite["cases"])]
        try:
            ast.parse(suite["given"])
            trees = [ast.parse(text, "tests.py") for text in texts]
            for tree in trees:
                compile(tree, "tests.py", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            why = getattr(error, "msg", None) or type(error).__name__
            raise Ungradable(f"the tests are not Python {sys.version_info[0]}.{sys.version_info[1]} ({why})") from None
        self.trees, self.names, self.bound, self.attributes = trees, set(), set(), set()
        self.patched, self.modules, self.constructed = set(), {}, set()
        self.statements = [(statement, list(ast.walk(statement))) for tree in trees for statement in tree.body]
        self.early, self.dotted = set(), set()
        for statement, nodes in self.statements:
            for node in nodes:
                self.visit(node)
            if not isinstance(statement, DEFINITIONS):
                self.early |= {node.id for node in nodes if type(node) is ast.Name} - self.bound
        if (self.names | self.attributes) & {"sys", "redirect_stdout", "redirect_stderr"}:
            self.patched.update(STREAMS)
        for name in self.dotted.intersection(PACKAGES) - self.bound:
            require(name)
        self.shared = set()
        for tree in filter(None, [parsed(suite["starter"]), *trees]):
            for node in filter(is_import, tree.body):
                try:
                    run_statements([node], {})
                except ImportError:
                    raise Ungradable(f"`{ast.unparse(node)[:100]}` fails in the sandbox") from None

    def visit(self, node):
        kind = type(node)
        if kind is ast.Name:
            self.names.add(node.id)
            if type(node.ctx) is not ast.Load:
                self.bound.add(node.id)
        elif kind is ast.Attribute:
            self.attributes.add(node.attr)
            self.dotted.add(getattr(node.value, "id", None))
            if type(node.ctx) is ast.Store:
                self.note_patch(ast.unparse(node))
        elif kind is ast.Call and node.args and "patch" in ast.unparse(node.func).split(".")[-2:]:
            parts = node.args[: 2 if ast.unparse(node.func).endswith(".object") else 1]
            self.note_patch(
                ".".join(str(part.value) if type(part) is ast.Constant else ast.unparse(part) for part in parts)
            )
        elif kind is ast.Compare and type(node.comparators[0]) is not ast.Constant:
            self.constructed |= called(node.left) & called(node.comparators[0])
        elif kind in DEFINITIONS or (kind is ast.ExceptHandler and node.name):
            self.bound.add(node.name)
        elif kind in (ast.Import, ast.ImportFrom):
            for alias in node.names:
                require(getattr(node, "module", None) or alias.name)
                self.bound.add(alias.asname or alias.name.partition(".")[0])
                self.modules[alias.asname] = alias.name
                if alias.name == "*" and node.module != "solution":
                    self.bound.update(vars(sys.modules.get(node.module, sys)))

    def note_patch(self, path):
        module, _, name = path.rpartition(".")
        module = self.modules.get(module, module)
        if module.partition(".")[0] in sys.stdlib_module_names:
            try:
                __import__(module)
                self.patched.add((module, name))
            except ImportError:
                if module.partition(".")[0] in self.modules.values():
                    raise Ungradable(f"the tests patch {path}, which is no module's own attribute") from None

    def sets_for_program(self, name):
        """Whether the tests assign to this global for the program's sake. Any other is theirs, as `expected` is.

        They do if they read it before they set it, or never read it, or only reset it and compare it with literals.
        """
        nodes = [node for _, own in self.statements for node in own]

        def is_it(node):
            return type(node) is ast.Name and node.id == name

        values = [node.value for node in nodes if type(node) is ast.Assign and any(map(is_it, node.targets))]
        checks = [
            node for node in nodes if type(node) is ast.Compare and is_it(node.left) and is_literal(node.comparators[0])
        ]
        others = sum(map(is_it, nodes)) - len(values)
        resets = len(set(map(ast.dump, values))) == 1 and is_literal(values[0]) and others == len(checks)
        return name in self.early or bool(values and (others == 0 or resets))
