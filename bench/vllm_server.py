"""A vLLM server on loopback, for as long as a benchmark needs it."""

import os
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from figures import peer_type

SERVE = Path(__file__).parent.parent / "scripts" / "serve_vllm.sh"


@dataclass
class Server:
    url: str

    def forget(self) -> None:
        """Empties the prefix cache, so that no run gains from the one before."""
        urllib.request.urlopen(f"{self.url}/reset_prefix_cache", data=b"").close()

    def is_up(self) -> bool:
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/health"):
            return True
        return False


@contextmanager
def serve(model: str, context: int, *options: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}")
    command = [str(SERVE), model, f"--port={port}", f"--max-model-len={context}", f"--dtype={peer_type()}", *options]
    environment = os.environ | {"VLLM_SERVER_DEV_MODE": "1"}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log, process_group=0) as process,
    ):
        try:
            while not server.is_up():
                if process.poll() is not None:
                    log.seek(0)
                    raise SystemExit(f"vLLM did not start:\n{log.read()}")
                time.sleep(1)
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
