"""The forms of tests. Each takes a task and its programs, and gives the programs that pass."""

import ast
import atexit
import base64
import contextlib
import decimal
import functools
import importlib
import io
import json
import os
import pickle
import sys
import threading
import time
import types
import zlib
from typing import Any, NoReturn

import thinkcap_evalplus as evalplus
from thinkcap_process import MOST_SECONDS, Processes, allow

Task = dict[str, Any]
Names = dict[str, Any]

# Seconds of CPU: to define a program's functions; for one of LiveCodeBench's cases; for one of EvalPlus's inputs.
LOAD_SECONDS, CASE_SECONDS, INPUT_SECONDS = 6, 6, 1
# The same for a whole script, with and without a reference to show how long it should take.
SCRIPT_SECONDS, UNTIMED_SCRIPT_SECONDS = 3, 20
# Where the reference is slow, a program may take so many times as long.
SLOWER = 4
# LiveCodeBench's programs may use what these hold without importing it. A later one hides an earlier one.
AT_HAND = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys json"
    " builtins typing"
)


def load(task: Task, program: str, name: str = "program", at_hand: Names | None = None) -> Names:
    """Runs a program as a module. One that starts indented is the body of the preamble's last function."""
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(at_hand or {})
    preamble = task["preamble"]
    first = next((line for line in program.splitlines() if line.strip() and not line.lstrip().startswith("#")), "")
    if first.startswith((" ", "\t")):
        program = preamble.rstrip() + "\n" + program
    elif preamble:
        with contextlib.suppress(SyntaxError):
            exec(preamble, vars(module))
    exec(program, vars(module))
    return vars(module)


def script(processes: Processes, task: Task, programs: set[str], text: str) -> set[str]:
    text, helpers = evalplus.mended(text)
    code = compile(text, "tests", "exec")
    # A package that the tests lack must be an error here, and not a failure of every program.
    for line in text.splitlines():
        if line.startswith(("import ", "from ")):
            with contextlib.suppress(SyntaxError):
                exec(compile(ast.parse(line), "tests", "exec"), {})
    # Parsing a long script takes longer than running it, so a count rules most out.
    calls_check = text.count("check(") > text.count("def check(") and any(
        isinstance(node, ast.Name) and node.id == "check" for node in ast.walk(ast.parse(text))
    )

    def test(program: str, seconds: float) -> None:
        allow(seconds)
        own = load(task, program)
        names = {**own, **helpers, "__name__": "__main__"}
        if "unittest" in sys.modules:
            vars(sys.modules["unittest"])["main"] = lambda *_, **__: None
        exec(code, names)
        for name, value in list(names.items()):
            if value is not own.get(name):
                run_defined_test(name, value, None if calls_check else own.get(task["entry"], False))

    @functools.cache
    def longer_limit() -> float:
        start = os.times().children_user
        finished = processes.run(lambda: test(task["reference"], MOST_SECONDS)).finished
        return SLOWER * (os.times().children_user - start) if finished else 0

    def passes(program: str) -> bool:
        seconds = SCRIPT_SECONDS if task["reference"] else UNTIMED_SCRIPT_SECONDS
        ending = processes.run(lambda: test(program, seconds))
        if ending.timed_out and task["reference"] and longer_limit() > seconds:
            ending = processes.run(lambda: test(program, longer_limit()))
        return ending.finished

    return set(filter(passes, programs))


def run_defined_test(name: str, value: Any, candidate: Any) -> None:
    """Runs what a script defines and leaves to be called: HumanEval's `check`, or a test of pytest or unittest."""
    unittest = sys.modules.get("unittest")
    if name == "check" and candidate is not None:
        value(candidate)
    elif name.startswith("test") and isinstance(value, types.FunctionType) and value.__code__.co_argcount == 0:
        value()
    elif unittest and isinstance(value, type) and issubclass(value, unittest.TestCase):
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(value).run(result)
        assert result.wasSuccessful()


def inputs(processes: Processes, task: Task, programs: set[str], tests: dict[str, Any]) -> set[str]:
    """The reference runs once for all the programs, and on a later list only if one passed those before."""

    def test(program: str, cases: list[tuple[Any, tuple[Any, float]]]) -> None:
        allow(LOAD_SECONDS)
        function = load(task, program)[task["entry"]]
        for given, (expected, seconds) in cases:
            allow(max(INPUT_SECONDS, SLOWER * seconds))
            result = function(*given)
            allow(0)
            assert evalplus.is_right(tests["id"], given, result, expected, tests["atol"])

    for text in tests["lists"]:
        if programs:
            # A function may change its arguments, so the reference gets a copy of its own.
            results = reference_results(processes, task, tests["id"], evalplus.inputs(tests["id"], text))
            cases = list(zip(evalplus.inputs(tests["id"], text), results, strict=True))
            programs = {one for one in programs if processes.run(functools.partial(test, one, cases)).finished}
    return programs


def reference_results(processes: Processes, task: Task, name: str, inputs: list[Any]) -> list[tuple[Any, float]]:
    processes.say(running=os.getpid())
    allow(SLOWER * MOST_SECONDS)
    function, results = load(task, task["reference"])[task["entry"]], []
    for given in inputs:
        start = time.process_time()
        results.append((evalplus.comparable(name, function(*given)), time.process_time() - start))
    allow(0)
    processes.say(running=None)
    return results


class TextUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError("packed tests may hold only text")


def unpack(text: str) -> list[dict[str, Any]]:
    if not text.lstrip().startswith("["):
        text = TextUnpickler(io.BytesIO(zlib.decompress(base64.b64decode(text)))).load()
    return json.loads(text)


def cases(processes: Processes, task: Task, programs: set[str], lists: list[str]) -> set[str]:
    pairs = [(case["input"], case["output"]) for text in lists for case in unpack(text)]
    if not pairs:
        raise ValueError("there are none")
    at_hand: Names = {}
    for name in AT_HAND.split():
        exec(f"from {name} import *", at_hand)
    at_hand.update({name: importlib.import_module(name) for name in AT_HAND.split()})
    sys.setrecursionlimit(50_000)

    def call(program: str, calls: list[tuple[list[Any], Any]]) -> None:
        allow(LOAD_SECONDS)
        names = load(task, program, at_hand=at_hand)
        function = getattr(names["Solution"](), task["entry"]) if "Solution" in names else names[task["entry"]]
        for given, expected in calls:
            allow(CASE_SECONDS)
            result = function(*given)
            assert (list(result) if isinstance(result, tuple) else result) == expected

    def main(program: str) -> None:
        allow(CASE_SECONDS)
        # Here the output decides, and contest programs often end with `exit()`.
        with contextlib.suppress(SystemExit):
            load(task, program, "__main__", at_hand)
        for thread in threading.enumerate():
            if thread is not threading.current_thread() and not thread.daemon:
                thread.join()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.__stdout__):
            if stream and not getattr(stream, "closed", False):
                stream.flush()

    def prints(program: str, given: str, expected: str) -> bool:
        ending = processes.run(lambda: main(program), given.encode())
        return ending.finished and same_output(ending.output.decode(errors="replace"), expected)

    if task["entry"]:
        calls = [(list(map(json.loads, given.splitlines())), json.loads(result)) for given, result in pairs]
        return {one for one in programs if processes.run(functools.partial(call, one, calls)).finished}
    return {one for one in programs if all(prints(one, given, expected) for given, expected in pairs)}


def same_output(output: str, expected: str) -> bool:
    """Line by line, as text or as exact numbers, whatever space stands around a line."""

    def same_line(ours: str, theirs: str) -> bool:
        try:
            numbers = [list(map(decimal.Decimal, line.split())) for line in (ours, theirs)]
            return numbers[0] == numbers[1]
        except decimal.InvalidOperation:
            return False

    ours, theirs = ([line.strip() for line in text.strip().split("\n")] for text in (output, expected))
    return len(ours) == len(theirs) and all(a == b or same_line(a, b) for a, b in zip(ours, theirs, strict=True))
