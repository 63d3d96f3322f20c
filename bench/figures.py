"""How the benchmarks print what they measured, and what they measured it on."""

import os
import statistics
from pathlib import Path


def spread(values: list[float], digits: int = 0) -> str:
    """The median, and the range."""
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def ratio(above: list[float], below: list[float]) -> str:
    """Round by round."""
    return spread([one / other for one, other in zip(above, below, strict=True)], 2)


def cpu_field(name: str) -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for key, _, value in lines if key.strip() == name), "")


def multiplies_bf16() -> bool:
    flags = (cpu_field("flags") or cpu_field("Features")).split()
    return bool({"avx512_bf16", "amx_bf16", "bf16"}.intersection(flags))


def cpu() -> str:
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {cpu_field('model name')}, {'with' if multiplies_bf16() else 'without'} bf16 instructions"


def peer_type() -> str:
    """The type in which vLLM and `transformers` are faster here. Without its instructions, bf16 is far slower."""
    return "bfloat16" if multiplies_bf16() else "float32"
