"""What the embedded engine's benchmarks share: models of real shapes, and the engine as a child process."""

import json
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, Qwen3Config

SAMPLING: dict[str, Any] = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}

# Layers, width, MLP width, query heads, and whether the head is tied.
QWEN3_SHAPES = {
    "Toy": (1, 32, 32, 8, True),
    "Qwen3-0.6B": (28, 1024, 3072, 16, True),
    "Qwen3-8B": (36, 4096, 12288, 32, False),
    "Qwen3-14B": (40, 5120, 17408, 40, False),
}


def write_random_model(name: str, folder: Path, device: str) -> None:
    """Writes a shard for each tensor, so that the whole model is never in memory."""
    layers, width, mlp_width, heads, tied = QWEN3_SHAPES[name]
    config = Qwen3Config(
        architectures=["Qwen3ForCausalLM"],
        vocab_size=151936,
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=mlp_width,
        num_attention_heads=heads,
        num_key_value_heads=8,
        head_dim=128,
        max_position_embeddings=40960,
        tie_word_embeddings=tied,
        dtype="bfloat16",
    )
    config.save_pretrained(folder)
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    torch.manual_seed(0)
    files = {}
    for tensor, weights in model.named_parameters():
        values = torch.ones(weights.shape, dtype=torch.bfloat16, device=device)
        if values.dim() == 2:
            values.normal_(0, 0.02)
        files[tensor] = f"{tensor}.safetensors"
        save_file({tensor: values.cpu()}, folder / files[tensor], {"format": "pt"})
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))


def random_prompts(count: int, length: int) -> list[list[int]]:
    """New ones each time, so that no engine finds them in its cache."""
    return [random.choices(range(100, 40000), k=length) for _ in range(count)]


class Embedded:
    """The `speed` example of the engine's crate, with a model loaded."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.requests, self.replies = process.stdin, process.stdout
        self.load_seconds: float = self.reply()["load_seconds"]

    def reply(self) -> dict[str, Any]:
        line = self.replies.readline()
        if not line:
            raise SystemExit("the embedded engine stopped")
        return dict(json.loads(line))

    def generate(self, prompts: list[list[int]], new_tokens: int) -> dict[str, Any]:
        print(json.dumps({"prompts": prompts, "new_tokens": new_tokens} | SAMPLING), file=self.requests, flush=True)
        timings = self.reply()
        assert [len(tokens) for tokens in timings["sampled"]] == [new_tokens] * len(prompts)
        return timings


@contextmanager
def embedded(program: Path, model: Path, device: str, longest: int, drafts: str = "0") -> Iterator[Embedded]:
    command = [str(program), str(model), device, str(longest), drafts]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Embedded(process)
