"""Times a whole campaign beside lm-evaluation-harness run once a budget, on the same prompts and sampling."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figures import cpu, peer_type, ratio, spread
from vllm_server import SERVE, Server, serve

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The study's grid, divided by 64.
PROBE, TARGETS = [0, 8, 16, 32, 64], [128, 256, 512]
ANSWER_TOKENS = 16
CONTEXT = 1024
# The CPU build's default is 128, which is longer than a prompt, so neither side would gain from its cache.
BLOCKS = "--block-size=32"
SAMPLING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}
ENGINES = ["torch", "vllm"]
SERVER_BACKEND = "local-completions"
BACKENDS = [SERVER_BACKEND, "hf", "vllm"]


@dataclass
class Timing:
    whole: float
    # The harness's calls to its model alone. Nothing is taken off thinkcap's time.
    sampling: float


def timed(*command: Any) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[:3]} failed:\n{done.stderr[-4000:]}")
    return time.perf_counter() - start, done.stdout


@dataclass
class Bench:
    thinkcap: Path
    gsm8k: Path
    items: int
    server: Server
    folder: Path

    def manifest(self, engine: str, seed: int) -> Path:
        sampling = {"temperature": SAMPLING["temperature"], "topP": SAMPLING["top_p"], "topK": SAMPLING["top_k"]}
        model = {"name": "smol", "source": MODEL, "thinking": {"style": "Prompted"}, "sampling": sampling}
        spec = {
            "models": [
                model | {"engine": engine} | ({"gpus": 0} if engine == "torch" else {"endpoint": self.server.url})
            ],
            "benchmarks": [
                {"name": "gsm8k", "preset": "gsm8k", "source": str(self.gsm8k), "limit": self.items, "seeds": 1}
            ],
            "budgets": {"probe": PROBE, "targets": TARGETS, "answerTokens": ANSWER_TOKENS},
            "seed": seed,
            "purchase": "All",
        }
        campaign = {"apiVersion": "thinkcap.dev/v1alpha1", "kind": "BudgetCampaign", "metadata": {"name": "bench"}}
        file = self.folder / "campaign.json"
        file.write_text(json.dumps(campaign | {"spec": spec}))
        return file

    def ours(self, engine: str, seed: int) -> Timing:
        self.server.forget()
        store = tempfile.mkdtemp(dir=self.folder)
        seconds, output = timed(self.thinkcap, "run", self.manifest(engine, seed), "--store", store, "-o", "json")
        top = json.loads(output)["status"]["cells"][-1]
        print(f"  mean thinking {top['meanThinkingTokens']:.0f}, cap hits at the top {top['capHitRate']:.0%}")
        return Timing(seconds, seconds)

    def theirs(self, backend: str, seed: int) -> Timing:
        self.server.forget()
        items = self.folder / "items.jsonl"
        items.write_text(timed(self.thinkcap, "items", self.manifest("torch", seed))[1])
        settings = {
            SERVER_BACKEND: {
                "model": MODEL,
                "base_url": f"{self.server.url}/v1/completions",
                "batch_size": self.items,
                "seed": seed,
            },
            "hf": {"pretrained": MODEL, "device": "cpu", "dtype": peer_type(), "batch_size": self.items},
            "vllm": {
                "pretrained": MODEL,
                "dtype": peer_type(),
                "max_model_len": CONTEXT,
                "seed": seed,
                "enforce_eager": True,
                "block_size": 32,
            },
        }[backend]
        limits = [budget or ANSWER_TOKENS for budget in PROBE + TARGETS]
        # A backend that holds the model is let off loading it for each budget.
        runs = [[limit] for limit in limits] if backend == SERVER_BACKEND else [limits]
        script = [SERVE.with_name("with_vllm_env.sh"), sys.executable, Path(__file__).with_name("lm_eval_budgets.py")]
        results = [
            timed(*script, items, backend, json.dumps(settings), json.dumps(SAMPLING), seed, *run) for run in runs
        ]
        # vLLM logs to standard output too.
        sampling = re.findall(r"^seconds sampling: ([\d.]+)", "".join(output for _, output in results), re.MULTILINE)
        return Timing(sum(seconds for seconds, _ in results), sum(map(float, sampling)))


def report(ours: dict[str, list[Timing]], theirs: dict[str, list[Timing]]) -> None:
    print(f"\n{cpu()}; the harness's backends and the server in {peer_type()}")
    print("\n| Side | Rounds | Seconds | Seconds spent sampling |\n|---|---|---|---|")
    for tool, sides in (("thinkcap", ours), ("lm-evaluation-harness", theirs)):
        for name, runs in sides.items():
            whole, sampling = spread([run.whole for run in runs], 1), spread([run.sampling for run in runs], 1)
            print(f"| {tool}, `{name}` | {len(runs)} | {whole} | {sampling if sides is theirs else ''} |")
    print("\n| thinkcap | Against | Times as fast | Against its sampling alone |\n|---|---|---|---|")
    for engine, backend in [("vllm", SERVER_BACKEND)] + [("torch", backend) for backend in theirs]:
        own = [run.whole for run in ours[engine]]
        whole = ratio([run.whole for run in theirs[backend]], own)
        sampling = ratio([run.sampling for run in theirs[backend]], own)
        print(f"| `{engine}` | `{backend}` | {whole} | {sampling} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thinkcap", type=Path)
    parser.add_argument("gsm8k", type=Path, help="GSM8K's test.jsonl")
    parser.add_argument("--items", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only-server", action="store_true", help="leave out the backends that hold the model")
    args = parser.parse_args()

    ours: dict[str, list[Timing]] = {engine: [] for engine in ENGINES}
    theirs: dict[str, list[Timing]] = {backend: [] for backend in (BACKENDS[:1] if args.only_server else BACKENDS)}
    with tempfile.TemporaryDirectory() as folder, serve(MODEL, CONTEXT, BLOCKS) as server:
        bench = Bench(args.thinkcap, args.gsm8k.resolve(), args.items, server, Path(folder))
        # Downloads the model, and warms the server and the page cache.
        Bench(args.thinkcap, bench.gsm8k, 2, server, bench.folder).ours("vllm", args.rounds)
        for seed in range(args.rounds):
            for sides, run in ((ours, bench.ours), (theirs, bench.theirs)):
                for name, timings in sides.items():
                    timings.append(run(name, seed))
                    print(f"round {seed + 1}, {run.__name__}, {name}: {timings[-1]}", flush=True)
    report(ours, theirs)


if __name__ == "__main__":
    main()
