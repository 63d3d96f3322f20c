"""Runs lm-evaluation-harness and Inspect against a made-up model on loopback, imports their logs,
and holds the records to the scores that the harnesses themselves recorded."""

import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ITEMS = 20
THINKING = {"low": 100, "high": 700}

LM_EVAL_TASK = r"""
task: sums
dataset_path: json
dataset_kwargs: {data_files: {test: sums.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "{{input}}"
doc_to_target: "{{target}}"
generation_kwargs: {until: [], max_gen_toks: 2048}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
filter_list:
  - name: strict
    filter: [{function: regex, regex_pattern: 'ANSWER: (\d+)'}, {function: take_first}]
  - name: loose
    filter: [{function: regex, regex_pattern: '(\d+)', group_select: -1}, {function: take_first}]
"""

INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match, pattern

@task
def sums():
    scorers = [match(numeric=True), pattern(r"ANSWER: (\\d+)")]
    return Task(dataset=json_dataset("sums.jsonl"), scorer=scorers)
"""


class Model(BaseHTTPRequestHandler):
    """Adds two numbers, rightly more often than not, and says so in one of two ways."""

    chance = random.Random(0)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        total = sum(map(int, re.findall(r"\d+", str(request["messages"][-1]["content"]))))
        answer = total + (self.chance.random() < 0.3)
        text = self.chance.choice(["ANSWER: ", "It is "]) + str(answer)
        thinking = THINKING[request.get("reasoning_effort", "low")]
        message = {"role": "assistant", "content": text}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "adder",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {
                "prompt_tokens": 9,
                "completion_tokens": thinking + 4,
                "total_tokens": thinking + 13,
                "completion_tokens_details": {"reasoning_tokens": thinking},
            },
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: object) -> None:
        pass


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}\n{done.stderr}")
    return done.stdout


def check(log: Path, metric: str, recorded: float, count: int, **columns: object) -> None:
    rows = list(csv.DictReader(run(THINKCAP, "import", log, "--metric", metric).splitlines()))
    score = sum(int(row["correct"]) for row in rows) / len(rows)
    print(f"{log.name} by {metric}: recorded {recorded:.4f}, imported {score:.4f}")
    assert 0 < recorded < 1 and abs(score - recorded) < 1e-9
    assert len({(row["item"], row["sample"]) for row in rows}) == len(rows) == count
    for column, value in columns.items():
        assert {row[column] for row in rows} == {str(value)}, (column, rows[0])


def lm_eval(url: str) -> None:
    Path("sums.yaml").write_text(LM_EVAL_TASK)
    model = f"model=adder,base_url={url}/chat/completions,tokenizer_backend=None"
    options = "--tasks sums --include_path . --apply_chat_template --log_samples --output_path lm"
    model_options = ["--model", "local-chat-completions", "--model_args", model]
    run(BIN / "lm_eval", *model_options, *options.split())
    (results,) = Path("lm").rglob("results_*.json")
    scores = json.loads(results.read_text())["results"]["sums"]
    for metric in ["exact_match,strict", "exact_match,loose"]:
        check(results, metric, scores[metric], ITEMS, model="adder", budget=2048)


def inspect(url: str) -> None:
    Path("sums.py").write_text(INSPECT_TASK)
    for log_format, effort in [("eval", "low"), ("json", "high")]:
        model = ["--model", "openai-api/local/adder", "--model-base-url", url]
        options = f"--epochs 3 --reasoning-effort {effort} --log-format {log_format} --display none"
        run(BIN / "inspect", "eval", "sums.py", *model, *options.split(), "--log-dir", log_format)
        (log,) = Path(log_format).glob(f"*.{log_format}")
        header = json.loads(run(BIN / "inspect", "log", "dump", "--header-only", log))
        for score in header["results"]["scores"]:
            recorded = score["metrics"]["accuracy"]["value"]
            tokens = {"thinking_tokens": THINKING[effort], "answer_tokens": 4}
            check(log, score["name"], recorded, 3 * ITEMS, budget=effort, **tokens)


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=folder, XDG_DATA_HOME=folder)
        os.environ.update(LOCAL_API_KEY="none", NO_PROXY="127.0.0.1")
        sums = [{"input": f"What is {n} + {3 * n}?", "target": str(4 * n)} for n in range(ITEMS)]
        Path("sums.jsonl").write_text("".join(json.dumps(item) + "\n" for item in sums))
        url = f"http://127.0.0.1:{server.server_port}/v1"
        lm_eval(url)
        inspect(url)


BIN = Path(sys.executable).parent
THINKCAP = Path(sys.argv[1]).resolve()

if __name__ == "__main__":
    main()
