"""What EvalPlus's files leave unsaid: the types of their inputs, and when two results count as equal."""

import json
import math
import re
import types
from collections.abc import Callable
from typing import Any

Arguments = list[Any]
NUMPY_USED = {"allclose", "ndarray", "float32", "float64"}


def tuples(items: Any) -> list[Any]:
    return [tuple(item) for item in items]


def frozen(value: Any) -> Any:
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def at(position: int, convert: Callable[[Any], Any]) -> Callable[[Arguments], Arguments]:
    return lambda given: [convert(value) if index == position else value for index, value in enumerate(given)]


# JSON has no tuples, sets or complex numbers. These are the numbers of the MBPP tasks that take them.
RESTORED: dict[str, Callable[[Arguments], Any]] = {
    "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740 744 809": tuples,
    "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780": lambda given: list(map(tuples, given)),
    "259 401 445": lambda given: tuples(map(tuples, given)),
    "580 615 791": frozen,
    "75 413 444 753": at(0, tuples),
    "250 307 405 446 617 720 763 808": at(0, tuple),
    "106 750": at(1, tuple),
    "278": at(0, lambda items: tuple(tuple(item) if isinstance(item, list) else item for item in items)),
    "115": at(0, lambda items: [set(item) if isinstance(item, list) and item else {} for item in items]),
    "722": at(0, lambda mapping: dict(zip(mapping, tuples(mapping.values()), strict=True))),
    "252": at(0, complex),
    "124": lambda given: [float(given[0]), complex(given[1])],
}
# Tasks whose results may come in any order, and those that may give a match object for True.
UNORDERED = {f"Mbpp/{number}" for number in (2, 7, 111, 140, 232, 249, 579, 769)}
MATCHING = {f"Mbpp/{number}" for number in (737, 787, 794)}


def digit_distance(a: int, b: int) -> int:
    width = max(len(str(a)), len(str(b)))
    return sum(abs(int(x) - int(y)) for x, y in zip(str(a).zfill(width), str(b).zfill(width), strict=True))


# Tasks that can be read in two ways, with the result of the second.
ALSO_RIGHT: dict[str, Callable[..., Any]] = {
    "Mbpp/295": lambda _: 0,
    "Mbpp/558": digit_distance,
    "Mbpp/581": lambda edge, height: round(edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2)),
}


def inputs(task: str, text: str) -> list[Arguments]:
    number = task.removeprefix("Mbpp/") if task.startswith("Mbpp/") else None
    restore = next((how for numbers, how in RESTORED.items() if number in numbers.split()), list)
    return [restore(given) for given in json.loads(text)]


def comparable(task: str, result: Any) -> Any:
    if task in MATCHING:
        return result if isinstance(result, bool) else result is not None
    return set(result) if task in UNORDERED else result


def is_close(result: Any, expected: Any, rtol: float, atol: float) -> bool:
    if isinstance(expected, list | tuple):
        return all(is_close(a, b, rtol, atol) for a, b in zip(result, expected, strict=True))
    return bool(result == expected or (abs(result - expected) <= atol + rtol * abs(expected) < math.inf))


def is_right(task: str, given: Arguments, result: Any, expected: Any, atol: float) -> bool:
    if task == "HumanEval/32":
        # Any root of the polynomial will do.
        return abs(sum(factor * math.pow(result, power) for power, factor in enumerate(given[0]))) <= atol
    result = comparable(task, result)
    if result == expected or (task in ALSO_RIGHT and result == ALSO_RIGHT[task](*given)):
        return True
    entries = expected if isinstance(expected, list | tuple) and expected else [expected]
    atol = atol or (1e-6 if all(isinstance(entry, float) for entry in entries) else 0)
    return atol > 0 and type(result) is type(expected) and is_close(result, expected, 1e-7, atol)


def mended(script: str) -> tuple[str, dict[str, Any]]:
    """A test script that EvalPlus generated, and the names that it then needs. Any other is left as it is."""
    # As published, the test of HumanEval/32 has its arguments the wrong way round and fails every program.
    script = script.replace("assert _poly(*candidate(*inp), inp) <=", "assert abs(_poly(*inp, candidate(*inp))) <=")
    if "def assertion(out, exp, atol):" not in script or set(re.findall(r"\bnp\.(\w+)", script)) - NUMPY_USED:
        return script, {}
    # Those of MBPP's 737, 787 and 794 compare the results, and then assert nothing.
    comparison = "        exact_match = exp == (out is not None)\n"
    script = script.replace(comparison, comparison + "    assert exact_match\n")
    # These scripts import NumPy for one comparison, and the import takes longer than most of their tests.
    numpy = types.SimpleNamespace(ndarray=(), allclose=is_close)
    return script.replace("import numpy as np\n", "", 1), {"np": numpy}
