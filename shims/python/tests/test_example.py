import os
import shlex
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("reply", "status", "says"),
    [
        (None, 0, "[1] handbook/parental-leave.md:9  current"),
        ("Sixteen weeks [2].", 0, "\n[2] handbook/"),
        ("Sixty weeks [9].", 1, "[9] was never retrieved"),
        ("Sixty weeks.", 1, "cites nothing"),
    ],
)
def test_from_question_to_verified_citation(server, tmp_path, reply, status, says):
    token, log = server.run("token", "--as", "alice"), tmp_path / "answers.jsonl"
    command = [sys.executable, ROOT / "examples/rag/ask.py", "--url", server.url]
    if reply:
        command += ["--model", shlex.join([sys.executable, "-c", f"print({reply!r})"])]
    done = subprocess.run(
        [*command, "--log", log, "how long is parental leave?"],
        env=os.environ | {"CAMBIUM_TOKEN": token},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stderr
    assert says in done.stdout + done.stderr
    if status == 0:
        assert "1 current" in server.run("verify", "--as", "alice", log)


def ask(server, question):
    command = [sys.executable, ROOT / "examples/rag/ask.py", "--url", server.url]
    env = {"CAMBIUM_TOKEN": server.run("token", "--as", "alice"), "PYTHONUTF8": "1"}
    return subprocess.check_output(
        [*command, question], env=os.environ | env, encoding="utf-8"
    )


def test_brackets_in_a_quoted_passage_are_no_citations(own_server):
    own_server.edit("handbook/parental-leave.md", "sixteen", "sixteen [2] argv[0]")
    shown = ask(own_server, "how long is parental leave?")
    assert "argv[0]" in shown
    assert shown.count("  current") == 1


def test_only_controls_are_left_out_of_an_answer(own_server):
    kept = "16\u00a0weeks\u3000\u0645\u06cc\u200c\u0634\u0648\u062f"
    own_server.edit("handbook/parental-leave.md", "sixteen weeks", kept + "\x9b\u202e!")
    assert kept + "!" in ask(own_server, "how long is parental leave?")
