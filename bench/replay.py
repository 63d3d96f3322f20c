"""Times a campaign with drafts and without, on random weights of a real shape and the tokens of real traces."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from engine_gpu import bandwidth
from engine_parts import QWEN3_SHAPES, write_random_model
from figures import cpu, ratio, spread
from tokenizers import Tokenizer

GRID = [0, 512, 1024, 2048, 4096, 8192, 16384, 32768]
# Of Qwen3-8B: the bytes of the weights that a step reads, and of a token's keys and values.
WEIGHT_BYTES, TOKEN_BYTES = 15.1e9, 147_456
# The tokens that an H100 holds beside those weights.
CACHE_TOKENS = 400_000


@dataclass
class Run:
    # From the first load of the model to the end of the last worker that loaded it.
    seconds: float
    tokens: int
    steps: int
    contexts: int


def write_inputs(args: argparse.Namespace, folder: Path) -> None:
    model = folder / "model"
    write_random_model("Toy" if args.shape == "none" else args.shape, model, args.device)
    shutil.copy(args.tokenizer / "tokenizer_config.json", model)
    plain, packed = args.tokenizer / "tokenizer.json", args.tokenizer / "tokenizer.json.gz"
    text = plain.read_bytes() if plain.exists() else gzip.decompress(packed.read_bytes())
    (model / "tokenizer.json").write_bytes(text)

    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    prompts = {trace["item"]: trace["prompt"] for trace in map(json.loads, gzip.open(args.traces))}
    items = [json.dumps({"question": tokenizer.decode(prompt), "answer": 1}) for prompt in prompts.values()]
    (folder / "items.jsonl").write_text("\n".join(items[args.skip :][: args.items]))

    budgets = [budget for budget in GRID if budget <= args.top]
    probe = [budget for budget in budgets[:-1] if budget <= 4096]
    spec = {
        "models": [{"name": "m", "source": "model", "gpus": int(args.device == "cuda")}],
        "benchmarks": [
            {"name": "b", "source": "items.jsonl", "grader": "integer", "prompt": "{question}", "seeds": args.seeds}
        ],
        "budgets": {"probe": probe, "targets": budgets[len(probe) :], "answerTokens": 16},
        "purchase": "All",
    }
    campaign = {"apiVersion": "thinkcap.dev/v1alpha1", "kind": "BudgetCampaign", "metadata": {"name": "replay"}}
    (folder / "campaign.json").write_text(json.dumps(campaign | {"spec": spec}))
    # `thinkcap` starts the worker that is beside it.
    shutil.copy(args.thinkcap, folder / "thinkcap")
    shutil.copy(args.replay, folder / "thinkcap-worker")


def run(args: argparse.Namespace, folder: Path, drafts: str) -> Run:
    with tempfile.TemporaryDirectory(dir=folder) as store:
        log = Path(store) / "replay.jsonl"
        variables = {"THINKCAP_DRAFT_TOKENS": drafts, "REPLAY_TRACES": str(args.traces), "REPLAY_LOG": str(log)}
        dry = {"REPLAY_DRY": "1"} if args.shape == "none" else {}
        command: list[str | Path] = [folder / "thinkcap", "run", folder / "campaign.json", "--store", store]
        subprocess.run(command, env=os.environ | variables | dry, stdout=subprocess.DEVNULL, check=True)
        loads = [json.loads(line) for line in log.read_text().splitlines()]
    tokens, steps, contexts = (sum(load[count] for load in loads) for count in ("tokens", "steps", "contexts"))
    return Run(loads[-1]["end"] - loads[0]["start"], tokens, steps, contexts)


def bound_seconds(plain: Run) -> float:
    """The least time at one token a step: every token reads its context, and every full cache the weights."""
    return plain.contexts * (TOKEN_BYTES + WEIGHT_BYTES / CACHE_TOKENS) / bandwidth()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thinkcap", type=Path)
    parser.add_argument("replay", type=Path, help="the `replay` example of thinkcap-worker")
    parser.add_argument("traces", type=Path, help="gzipped JSON lines of `item`, `prompt` and `thinking`")
    parser.add_argument("tokenizer", type=Path, help="a folder with Qwen3's tokenizer")
    parser.add_argument("--shape", choices=[*QWEN3_SHAPES, "none"], default="none", help="`none` only counts steps")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--drafts", default="auto")
    parser.add_argument("--skip", type=int, default=0, help="items to leave out at the start")
    parser.add_argument("--items", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--top", type=int, default=GRID[-1], help="the highest budget")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(args, folder)
        sides = [args.drafts] if args.shape == "none" else [args.drafts, "0"]
        rounds = [[run(args, folder, drafts) for drafts in sides] for _ in range(args.rounds)]
    drafted = rounds[0][0]
    print(f"{drafted.tokens:,} thinking tokens, {drafted.tokens / drafted.steps:.3f} a step")
    if args.shape == "none":
        return
    ours, plain = ([runs[side].seconds for runs in rounds] for side in (0, 1))
    print(f"{cpu()}: {spread(ours, 1)} s with drafts and {spread(plain, 1)} s without")
    print(f"{ratio(plain, ours)} times as fast")
    if (args.shape, args.device) == ("Qwen3-8B", "cuda"):
        bound = bound_seconds(rounds[0][1])
        print(f"the bandwidth bound of one token a step is {bound:.1f} s")
        if min(plain) < 1.8 * max(ours) or max(ours) >= bound:
            raise SystemExit("FAIL: drafts are to be 1.8 times as fast, and under the bound")


if __name__ == "__main__":
    main()
