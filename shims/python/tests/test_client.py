import json
import pickle
import threading

import pytest
from cambium_retrieve import Client, RefusedError


def test_an_envelope_survives_python(server, alice, tmp_path):
    answer = alice.search("café 出差", k=2)
    assert answer["retrieval_snapshot_status"] == "current"
    assert any("🧾" in e["passage"] for e in answer["results"])
    for envelope in answer["results"]:
        assert alice.verify(envelope) == {
            "authentic": True,
            "citation_status": "current",
        }
        assert (
            alice.fetch(envelope["span"]["chunk_id"])["passage"] == envelope["passage"]
        )
        assert not alice.verify(envelope | {"passage": "x"})["authentic"]
    (tmp_path / "answer.json").write_text(json.dumps(answer, indent=2))
    assert "2 current" in server.run(
        "verify", "--as", "alice", tmp_path / "answer.json"
    )


def test_gate_drops_what_the_principal_may_not_read(server, alice):
    objects = server.client("bob").manifest()["objects"]
    answer = alice.gate((o["spans"][0]["chunk_id"], 1) for o in objects)
    assert answer["retrieval_snapshot_status"] == "unverified"
    assert len(objects) > len(answer["results"]) == alice.status()["objects"] > 0


def test_feed_waits_for_an_edit(own_server):
    alice = own_server.client("alice")
    since = alice.feed()["watermark"]
    edit = threading.Timer(
        0.1, own_server.edit, ["handbook/time-off.md", "Five", "Six"]
    )
    edit.start()
    answer = alice.feed(since, wait=30, passages=True)
    edit.join()
    assert [event["kind"] for event in answer["feed"]["events"]] == ["replace"]
    assert "Six unused" in answer["results"][0]["passage"]


def test_no_passages_means_a_current_snapshot(own_server):
    alice = own_server.client("alice")
    assert alice.passages("umpteen") == []
    for word in ("umpteen", "zillion", "myriad"):
        own_server.edit("handbook/time-off.md", "Five", "Five " + word)
        assert word in alice.passages(word)[0]["passage"]


def test_refusals(server):
    with pytest.raises(RefusedError, match="unauthenticated") as caught:
        Client(server.url, lambda: "expired").status()
    assert pickle.loads(pickle.dumps(caught.value)).status == 401
    with pytest.raises(RefusedError, match="http: 404 Not Found"):
        Client(server.url + "/elsewhere", "token").status()
    with pytest.raises(RefusedError, match="1 to 1000"):
        server.client("alice").search("leave", k=0)


@pytest.mark.parametrize("token", ["open\nsesame", "open-sesame\u201d"])
def test_a_miscopied_token_is_not_quoted(server, token):
    with pytest.raises(ValueError, match="copy it again") as caught:
        Client(server.url, token).status()
    assert "sesame" not in repr(caught.value)


@pytest.mark.parametrize(
    ("url", "token", "complaint"),
    [
        ("127.0.0.1:1", "token", "write the URL"),
        ("http://search.invalid", "token", "in clear"),
        ("https://me:sesame@search.invalid", "token", "user or password"),
        ("https://search.invalid", "", "no token"),
    ],
)
def test_bad_settings_fail_before_any_request(url, token, complaint):
    with pytest.raises(ValueError, match=complaint):
        Client(url, token)
