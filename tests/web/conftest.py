import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def start_server(nested_model):
    """A context manager that gives the port of a server with these options, and checks that it ends in good order."""

    @contextlib.contextmanager
    def start(*options):
        program = os.environ.get("KRONIKA", ROOT / "build/bin/kronika")
        command = [
            program,
            "serve",
            "--model",
            nested_model,
            "--port",
            "0",
            "--device",
            "cpu",
            "--threads",
            "1",
            *options,
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
            try:
                greeting = process.stderr.readline()
                address = re.search(r"http://127\.0\.0\.1:(\d+)/", greeting)
                assert address, greeting
                yield int(address[1])
            finally:
                process.terminate()
            assert process.wait(60) == 0

    return start


@pytest.fixture(scope="session")
def port(start_server):
    with start_server("--max-request-bytes", "200000") as number:
        yield number
