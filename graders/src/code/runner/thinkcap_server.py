"""Takes one job a line, and forks for each, so that Python starts once and no job sees another's data."""

import gc
import json
import os
import sys

import thinkcap_tests
from thinkcap_process import Processes, end_with_parent

# The runner's own two descriptors lie above the four of a program.
JOBS_FD, MESSAGES_FD = 8, 9
FORMS = {"script": thinkcap_tests.script, "inputs": thinkcap_tests.inputs, "cases": thinkcap_tests.cases}


def serve(program_filter: bytes) -> None:
    os.dup2(0, JOBS_FD)
    os.dup2(1, MESSAGES_FD)
    processes = Processes(program_filter, MESSAGES_FD)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    # Tests hold millions of objects and few cycles, so collecting as often as Python does would be most of the work.
    gc.set_threshold(200_000, 100, 100)
    status = 0
    while status == 0:
        if os.fork() == 0:
            try:
                do_job(processes)
                os._exit(0)
            finally:
                os._exit(1)
        _, status, _ = os.wait4(-1, 0)
    sys.exit("the benchmark's own solution or tests took too long or too much memory")


def do_job(processes: Processes) -> None:
    end_with_parent()
    null = os.open(os.devnull, os.O_RDWR)
    for number in range(3):
        os.dup2(null, number)
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # type: ignore[misc]
    with open(JOBS_FD, "rb", buffering=1 << 16) as jobs:
        task, programs = json.loads(jobs.readline())
    [(form, tests)] = task["tests"].items()
    try:
        passing = FORMS[form](processes, task, set(programs), tests)  # type: ignore[operator]
        processes.say(passed=[program in passing for program in programs])
    except Exception as error:
        processes.say(unusable=f"{type(error).__name__}: {error}"[:300])
