"""Times the embedded engine beside a vLLM server on the CPU, in turn, on the same token ids and sampling."""

import argparse
import json
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from engine_parts import SAMPLING, embedded, random_prompts, write_random_model
from figures import cpu, peer_type, ratio, spread
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer
from vllm_server import Server, serve

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 4096
# vLLM's processes spin for a second after a request, and would take a core from the next turn.
REST_SECONDS = 1.5

Generate = Callable[[list[list[int]], int], object]


class Workload(NamedTuple):
    name: str
    # Each round has other prompts, so neither side finds them in its cache.
    prompts: Callable[[int], list[list[int]]]
    new_tokens: int


def synthetic(count: int, length: int, new_tokens: int) -> Workload:
    name = f"{count} × {length:,} tokens, {new_tokens} new"
    return Workload(name, lambda _: random_prompts(count, length), new_tokens)


def gsm8k(file: Path, model: Path, count: int, new_tokens: int) -> Workload:
    tokenizer = AutoTokenizer.from_pretrained(model)
    chats = [[{"role": "user", "content": json.loads(line)["question"]}] for line in file.read_bytes().splitlines()]

    def prompts(turn: int) -> list[list[int]]:
        return list(tokenizer.apply_chat_template(chats[turn * count :][:count], add_generation_prompt=True).input_ids)

    return Workload(f"{count} GSM8K prompts, {new_tokens} new", prompts, new_tokens)


def ask(server: Server, prompts: list[list[int]], new_tokens: int) -> None:
    body = {"prompt": prompts, "max_tokens": new_tokens, "ignore_eos": True} | SAMPLING
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{server.url}/v1/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as reply:
        assert json.load(reply)["usage"]["completion_tokens"] == len(prompts) * new_tokens


def compare(program: Path, name: str, model: Path, workloads: list[Workload], rounds: int) -> None:
    with (
        serve(str(model), CONTEXT) as server,
        embedded(program, model, "cpu", CONTEXT, "auto") as drafting,
        embedded(program, model, "cpu", CONTEXT, "0") as plain,
    ):
        sides: list[Generate] = [drafting.generate, plain.generate, lambda *work: ask(server, *work)]
        for generate in sides:
            generate(random_prompts(4, 32), 8)
        time.sleep(REST_SECONDS)
        for workload in workloads:
            rates: list[list[float]] = [[] for _ in sides]
            for turn in range(rounds):
                prompts = workload.prompts(turn)
                # The first side after a rest finds the caches cold, so our two take turns at being first.
                for side in (turn % 2, 1 - turn % 2, 2):
                    start = time.perf_counter()
                    sides[side](prompts, workload.new_tokens)
                    rates[side].append(len(prompts) * workload.new_tokens / (time.perf_counter() - start))
                time.sleep(REST_SECONDS)
            ours, undrafted, theirs = rates
            cells = [name, workload.name, spread(ours), spread(theirs), ratio(ours, theirs), ratio(ours, undrafted)]
            print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the `speed` example of thinkcap-torch")
    parser.add_argument("gsm8k", type=Path, help="GSM8K's test.jsonl")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["gsm8k", "sizes", "qwen3"])
    args = parser.parse_args()
    smol = Path(snapshot_download(SMOL, allow_patterns=["*.json", "model.safetensors"]))
    print(f"{cpu()}; vLLM in {peer_type()}")
    print("| Model | Work | `torch` | vLLM | Times as fast | Against no drafts |\n|---|---|---|---|---|---|")

    workloads = [gsm8k(args.gsm8k, smol, 32, 256)] if args.only in (None, "gsm8k") else []
    if args.only in (None, "sizes"):
        workloads += [synthetic(batch, 32, 64) for batch in (1, 8, 64)] + [synthetic(2, 4000, 64)]
    if workloads:
        compare(args.program, "SmolLM2-135M", smol, workloads, args.rounds)
    if args.only in (None, "qwen3"):
        with tempfile.TemporaryDirectory() as folder:
            write_random_model("Qwen3-0.6B", Path(folder), "cpu")
            # vLLM wants a tokenizer, though it is sent ids.
            AutoTokenizer.from_pretrained(smol).save_pretrained(folder)
            workloads = [synthetic(batch, 32, 32) for batch in (1, 32)]
            compare(args.program, "Qwen3-0.6B shape", Path(folder), workloads, args.rounds)


if __name__ == "__main__":
    main()
