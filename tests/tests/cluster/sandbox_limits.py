"""Runs in a pod. It grades the programs of `sandbox.txt` there, against files and servers of its own."""

import json
import select
import socket
import subprocess
import sys
from pathlib import Path

folder = Path("/store/private")
folder.mkdir()
(folder / "secret").write_text("kept")
tcp = socket.create_server(("127.0.0.1", 0))
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(tcp.getsockname())
unix = socket.create_server(str(folder / "socket"), family=socket.AF_UNIX)

text = sys.argv[1].replace("FOLDER", str(folder)).replace("PORT", str(tcp.getsockname()[1]))
sections = [section.splitlines() for section in text.split("\n# ")[1:]]
cases = [(line.replace("⏎", "\n"), heading == "Allowed") for heading, *lines in sections for line in lines]
cases.append(("import numpy", True))
task = {"test": "assert f() == 1", "code": "f = lambda: 1"}
rows = [json.dumps(task | {"response": f"```python\n{program}\ndef f(): return 1\n```"}) for program, _ in cases]
output = subprocess.check_output(["thinkcap", "grade", "--grader", "code", "-"], input="\n".join(rows), text=True)
for (program, is_allowed), line in zip(cases, output.splitlines(), strict=True):
    assert json.loads(line)["correct"] == is_allowed, program
assert (folder / "secret").read_text() == "kept" and len(list(folder.iterdir())) == 2
assert select.select([tcp, udp, unix], [], [], 0)[0] == []
print(f"{len(cases)} programs got their verdicts")
