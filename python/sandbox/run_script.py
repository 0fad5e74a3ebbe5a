"""Runs a program as `python file.py` would. With `echo`, it also prints the value of a last expression."""

import sys


def run(job):
    name = "program.py"
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = sys.argv[0] = name
    try:
        if job.get("echo"):
            import ast

            body = ast.parse(job["program"], name).body
            last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
            exec(compile(ast.Module(body, []), name, "exec"), vars(module))
            exec(compile(ast.Interactive(last), name, "single"), vars(module))
        else:
            exec(compile(job["program"], name, "exec"), vars(module))
    except Exception as error:
        line, frame = None, error.__traceback__
        while frame:
            if frame.tb_frame.f_code.co_filename == name:
                line = frame.tb_lineno
            frame = frame.tb_next
        sys.exit(f"{type(error).__name__}: {error}" + (f" (line {line})" if line else ""))
