"""Serves a copy of the handbook, with the command that CAMBIUM_RETRIEVE names."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from cambium_retrieve import Client

ROOT = Path(__file__).resolve().parents[3]


class Server:
    def __init__(self, folder):
        self.workspace = shutil.copytree(ROOT / "fixtures/handbook", folder / "pages")
        self.log = folder / "log"
        command = os.environ.get("CAMBIUM_RETRIEVE", "cambium-retrieve")
        self.command = [command, "-C", self.workspace, "--state", folder / "state"]

    def run(self, *args):
        return subprocess.check_output([*self.command, *args], text=True, timeout=60)

    def client(self, name):
        return Client(self.url, self.run("token", "--as", name))

    def edit(self, name, old, new):
        path, draft = self.workspace / name, self.log.with_name("draft")
        text = path.read_text(encoding="utf-8")
        assert old in text
        draft.write_text(text.replace(old, new), encoding="utf-8")
        draft.replace(path)

    def wait_until_synced(self, process):
        deadline = time.monotonic() + 60
        while '"synced"' not in (log := self.log.read_text()):
            assert process.poll() is None, log
            assert time.monotonic() < deadline, log
            time.sleep(0.02)
        listening = next(line for line in log.splitlines() if '"listening"' in line)
        self.url = json.loads(listening)["url"]


def serve(folder):
    server = Server(folder)
    command = [*server.command, "serve", "--json", "--listen", "127.0.0.1:0"]
    with server.log.open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            server.wait_until_synced(process)
            yield server
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("shared"))


@pytest.fixture
def own_server(tmp_path):
    """For a test that changes the workspace."""
    yield from serve(tmp_path)


@pytest.fixture(scope="session")
def alice(server):
    return server.client("alice")
