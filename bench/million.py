"""Times the commands that read responses, on a million of them: in a store, as records and as logs.

Sampling so many would take hours, so the store's records are made up and written here.
`thinkcap run` then finds them all, and freezes and decides the campaign as usual."""

import argparse
import hashlib
import json
import random
import struct
import subprocess
from pathlib import Path
from typing import Any

MODEL = Path(__file__).resolve().parent.parent / "tests/fixtures/mini/model"
ITEMS, SEEDS, ANSWER_TOKENS = 1000, 64, 16
PROBE, TARGETS = [0, 8, 16, 24, 32], [48, 64, 96]
TEMPERATURES = {"old": 0.6, "new": 0.7}


def key(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(struct.pack("<Q", len(p)) + p for p in parts)).digest()[:16]


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def manifest(folder: Path, name: str, **benchmark: int) -> Path:
    models = [
        {"name": model, "source": str(MODEL), "gpus": 0, "sampling": {"temperature": temperature}}
        for model, temperature in TEMPERATURES.items()
    ]
    items = {"name": "sums", "source": "items.jsonl", "grader": "integer", "prompt": "{question}"}
    spec = {
        "models": models,
        "benchmarks": [items | benchmark],
        "budgets": {"probe": PROBE, "targets": TARGETS, "answerTokens": ANSWER_TOKENS},
        "purchase": "All",
    }
    kind = {"apiVersion": "thinkcap.dev/v1alpha1", "kind": "BudgetCampaign"}
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(kind | {"metadata": {"name": name}, "spec": spec}))
    return path


def records(pin: Any, grader: int, item: dict[str, str], sample: int) -> list[dict[str, Any]]:
    """One trace, with an answer and a grade at each budget that it does not end before."""
    markers, thinking = pin["markers"], random.choices(range(15, 25), k=random.randrange(20, 200))
    names = [bytes.fromhex(pin["sampler"]), item["id"].encode(), item["question"].encode()]
    trace, ids = key(*names, numbers(sample), b""), [*thinking, markers["close"]]
    found: list[dict[str, Any]] = [{"stretch": {"trace": trace.hex(), "offset": 0, "ids": ids[: TARGETS[-1]]}}]
    for cut in sorted({min(budget, len(ids)) for budget in PROBE + TARGETS}):
        capped = cut < len(ids)
        tokens, forced = (cut, markers["forced"]) if capped else (cut - 1, [])
        parts = [numbers(tokens), bytes([capped]), key(numbers(*forced)) if capped else b""]
        answer = key(trace, *parts, numbers(ANSWER_TOKENS))
        said = item["answer"] if random.random() < 0.1 + cut / 200 else str(random.randrange(20))
        context = key(numbers(*ids[:cut], *forced))
        fields = {"key": answer.hex(), "trace": trace.hex(), "sample": sample, "hitCap": capped}
        text = {"context": context.hex(), "ids": [19, 92], "text": f"\\boxed{{{said}}}"}
        grade = key(answer, b"integer", numbers(grader), item["answer"].encode()).hex()
        found.append({"answer": fields | text | {"thinkingTokens": tokens}})
        found.append({"grade": {"key": grade, "extracted": said, "correct": said == item["answer"]}})
    return found


def write_item(store: Path, pin: Any, grader: int, item: dict[str, str]) -> None:
    folder = f"records/{pin['sampler']}/{key(item['id'].encode(), item['question'].encode()).hex()}"
    found = [record for sample in range(SEEDS) for record in records(pin, grader, item, sample)]
    checksum, lines = key(folder.encode()), []
    for record in [{"format": 1, "by": "bench", "records": len(found)}, *found]:
        body = json.dumps(record, separators=(",", ":")).encode()
        checksum = key(checksum, body)
        lines.append(b'{"sum":"%s","record":%s}\n' % (checksum.hex().encode(), body))
    (store / folder).mkdir(parents=True)
    (store / folder / "000000.jsonl").write_bytes(b"".join(lines))


def prepare(thinkcap: Path, folder: Path) -> None:
    question = "A jar holds {} sweets. One is eaten each day. How many are left after 2 days?"
    items = [{"id": str(at), "question": question.format(at + 30), "answer": str(at + 28)} for at in range(ITEMS)]
    (folder / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
    small: list[str | Path] = [thinkcap, "run", manifest(folder, "small", limit=1, seeds=1), "--store", "small"]
    subprocess.run(small, cwd=folder, check=True, capture_output=True)
    (pins,) = (folder / "small/campaigns").iterdir()
    grader = json.loads((pins / "benchmarks/sums.json").read_text())["graderVersion"]
    for model in TEMPERATURES:
        pin = json.loads((pins / f"models/{model}.json").read_text())
        for item in items:
            write_item(folder / ".thinkcap", pin, grader, item)
    (folder / "logs").mkdir()
    for seed in range(100):
        line = {"predicted_answer": "7", "symbolic_correct": True, "num_generated_tokens": seed}
        (folder / f"logs/output-rs{seed}.jsonl").write_text((json.dumps(line) + "\n") * 10_000)
    run: list[str | Path] = [thinkcap, "run", manifest(folder, "million", seeds=SEEDS)]
    subprocess.run(run, cwd=folder, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thinkcap", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=lambda path: Path(path).resolve(), help="kept between runs")
    args = parser.parse_args()
    if not args.folder.exists():
        random.seed(0)
        args.folder.mkdir(parents=True)
        prepare(args.thinkcap, args.folder)
    commands = ["export million.yaml --out million.csv"]
    for source in ["million.yaml", "million.csv"]:
        commands += [f"{name} {source} -o json" for name in ["show", "compare", "frontier"]]
        commands.append(f"report {source} --out report.html")
    commands += ["show million.yaml --item 500", "show million.yaml --out items.html", "list"]
    for command in [*commands, "analyze million.csv", "import logs"]:
        timed = ["/usr/bin/time", "-f", "%e %U %S %M", args.thinkcap, *command.split()]
        with (args.folder / "out").open("w") as out:
            done = subprocess.run(timed, cwd=args.folder, check=True, stdout=out, stderr=subprocess.PIPE)
        wall, user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        print(f"{command:44} {wall:5.1f} s, {user + system:5.1f} s CPU, {kilobytes / 1024:4.0f} MB")


if __name__ == "__main__":
    main()
