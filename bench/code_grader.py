"""Grades the reference solutions of HumanEval+ or MBPP+, and seeded mutations of them, with `thinkcap grade` and with
EvalPlus. It compares their verdicts and their times, on the same cores.

Each is timed as a whole process. EvalPlus runs twice, and the second run has the references' results in its cache.
"""

import argparse
import ast
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SWAPS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.FloorDiv: ast.Mod,
    ast.Mod: ast.FloorDiv,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


def mutate(node: ast.AST) -> bool:
    """Changes the node's operator or number, if it has one."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in SWAPS:
        node.op = SWAPS[type(node.op)]()
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        node.ops[0] = SWAPS[type(node.ops[0])]()
    elif isinstance(node, ast.Constant) and type(node.value) is int:
        node.value += 1
    else:
        return False
    return True


def programs(task: dict[str, Any], count: int, seed: int) -> list[str]:
    """The reference, and up to `count` programs that each differ from it in one place."""
    reference = task["prompt"] + task["canonical_solution"]
    places = list(range(len(list(ast.walk(ast.parse(reference))))))
    random.Random(f"{seed} {task['task_id']}").shuffle(places)
    found = [reference]
    for place in places:
        tree = ast.parse(reference)
        if len(found) <= count and mutate(list(ast.walk(tree))[place]):
            found.append(ast.unparse(tree))
    return found


def timed(name: str, command: list[Any], variables: dict[str, str]) -> str:
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    print(f"{name:24}{time.perf_counter() - start:7.1f} s", flush=True)
    return done.stdout


def write(file: Path, rows: list[dict[str, Any]]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def evalplus(folder: Path, tasks: list[dict[str, Any]], samples: list[tuple[dict[str, Any], str]]) -> list[bool]:
    dataset = "mbpp" if tasks[0]["task_id"].startswith("Mbpp") else "humaneval"
    file = write(folder / "samples.jsonl", [{"task_id": task["task_id"], "solution": code} for task, code in samples])
    results = folder / "samples_eval_results.json"
    variables = {f"{dataset.upper()}_OVERRIDE_PATH": str(write(folder / "tasks.jsonl", tasks))}
    cores = len(os.sched_getaffinity(0))
    call = f"from evalplus.evaluate import evaluate; evaluate({dataset!r}, {str(file)!r}, parallel={cores})"
    timed("EvalPlus's imports alone", [sys.executable, "-c", call.split(";")[0]], {})
    for name in ("EvalPlus", "EvalPlus, cached"):
        results.unlink(missing_ok=True)
        timed(name, [sys.executable, "-c", call], variables | {"XDG_CACHE_HOME": str(folder)})
    by_task = json.loads(results.read_text())["eval"]
    verdicts = [verdict for task in tasks for verdict in by_task[task["task_id"]]]
    return [verdict["base_status"] == verdict["plus_status"] == "pass" for verdict in verdicts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("file", type=Path, help="HumanEvalPlus.jsonl.gz or MbppPlus.jsonl.gz")
    parser.add_argument("--mutations", type=int, default=3, help="of each solution")
    parser.add_argument("--every", type=int, default=1, help="take one task in so many")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tasks = [json.loads(line) for line in gzip.open(args.file)][:: args.every]
    samples = [(task, code) for task in tasks for code in programs(task, args.mutations, args.seed)]
    with tempfile.TemporaryDirectory() as folder:
        rows = [task | {"response": f"```python\n{code}\n```"} for task, code in samples]
        command = [args.binary, "grade", "--grader", "code", write(Path(folder, "rows.jsonl"), rows)]
        output = timed("thinkcap grade", command, {"THINKCAP_CODE_PYTHON": sys.executable})
        ours = [json.loads(line)["correct"] for line in output.splitlines()]
        theirs = evalplus(Path(folder), tasks, samples)
    references = same = 0
    for (task, code), our, their in zip(samples, ours, theirs, strict=True):
        is_reference = code == task["prompt"] + task["canonical_solution"]
        references += our and is_reference
        same += our == their
        if our != their:
            print(f"{task['task_id']}, {'reference' if is_reference else 'mutation'}: ours {our}, EvalPlus's {their}")
    print(f"{references} of {len(tasks)} references pass, and {sum(ours)} of all {len(ours)} programs")
    print(f"same verdict on {same}")


if __name__ == "__main__":
    main()
