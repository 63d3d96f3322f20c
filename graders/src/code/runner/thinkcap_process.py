"""Runs a piece of work in a process of its own, under the programs' filter and limits."""

import ctypes
import gc
import json
import os
import random
import resource
import signal
import struct
import sys
from collections.abc import Callable
from typing import NamedTuple

# Seconds of CPU for one process, whatever it does to the timer of a single test.
MOST_SECONDS = 60
PR_SET_PDEATHSIG, PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 1, 22, 2
PROOF_FD = 3

libc = ctypes.CDLL(None, use_errno=True)
# Builds of Python for old systems, such as conda-forge's, have no `os.memfd_create`.
prctl, memfd_create = libc.prctl, libc.memfd_create
prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p]


class Ending(NamedTuple):
    finished: bool
    timed_out: bool
    output: bytes


def end_with_parent() -> None:
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL, None)


def allow(seconds: float) -> None:
    """Ends the process after so much more CPU time, which a busy machine does not use up. 0 lifts it."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


class Processes:
    def __init__(self, program_filter: bytes, messages: int) -> None:
        self.steps = ctypes.create_string_buffer(program_filter)
        self.filter = struct.pack("HP", len(program_filter) // 8, ctypes.addressof(self.steps))
        self.messages = messages

    def say(self, **message: object) -> None:
        os.write(self.messages, json.dumps(message).encode() + b"\n")

    def run(self, work: Callable[[], None], given: bytes = b"") -> Ending:
        """Work has finished only if it returns: the process then writes a secret, which no exit does."""
        secret = os.urandom(16)
        files = [memfd_create(name, 0) for name in (b"input", b"output", b"errors", b"proof")]
        os.pwrite(files[0], given, 0)
        # A collection in the child would copy every page that it shares with this process.
        gc.freeze()
        pid = os.fork()
        if pid == 0:
            try:
                self.enter(files)
                work()
                os.write(PROOF_FD, secret)
            finally:
                os._exit(0)
        self.say(running=pid)
        _, status, usage = os.wait4(pid, 0)
        self.say(running=None)
        code = os.waitstatus_to_exitcode(status)
        if code == -signal.SIGKILL and usage.ru_utime + usage.ru_stime < MOST_SECONDS:
            self.say(killed=pid)
        finished = os.pread(files[PROOF_FD], 32, 0) == secret
        output = os.pread(files[1], os.fstat(files[1]).st_size, 0) if finished else b""
        for file in files:
            os.close(file)
        return Ending(finished, code == -signal.SIGPROF, output)

    def enter(self, files: list[int]) -> None:
        end_with_parent()
        for number, file in enumerate(files):
            os.dup2(file, number)
        os.closerange(len(files), 1024)
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS + 2))
        # Python ignores the signal for too much output, and a program could then ignore the error.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        if prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, self.filter) != 0:
            raise OSError(ctypes.get_errno(), "the filter was refused")
        sys.argv = ["program"]
        random.seed(0)
