"""The hub on a real socket: whom it admits, what it refuses, and when it leaves."""

import socket
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import zmq

from marlctl_replay.hub import Hub
from marlctl_replay.server import HubServer
from marlctl_shared import transport, wire
from marlctl_shared.errors import InputError, RunError
from marlctl_shared.keys import create_keys
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import Ask, Reply, Role
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.transport import Endpoint, SocketClient
from marlctl_shared.wire import Message
from samples import make_config

PING = Message(Ask.COMMIT, {"epoch": 1})  # A new hub answers RESTORE_FIRST at once.
SECONDS = 30


@contextmanager
def serving(folder, keys=None, linger=SECONDS):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    metrics, stop = Exporter(Role.REPLAY), threading.Event()
    server = HubServer(Hub(RunFolder(folder), metrics), Endpoint(address, keys))
    thread = threading.Thread(target=server.run, args=(stop, linger))
    thread.start()
    try:
        yield SimpleNamespace(
            address=address,
            stop=stop,
            thread=thread,
            count=lambda name: metrics.registry.get_sample_value(f"marlctl_replay_{name}_total"),
        )
    finally:
        stop.set()
        thread.join()


def answer(client, request):
    """Asks again, as services do, since a busy machine can be slow to connect."""
    replies = (client.submit(request)() for _ in range(SECONDS))
    return next(reply for reply in replies if reply.kind != Reply.WAIT)


def test_only_a_listed_key_gets_an_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "_REPLY_SECONDS", 0.5)
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    create_keys(ours), create_keys(theirs)
    (theirs / "hub.key").write_bytes((ours / "hub.key").read_bytes())
    with serving(tmp_path, ours) as hub:
        assert answer(SocketClient(Endpoint(hub.address, ours)), PING).kind == Reply.RESTORE_FIRST
        for keys in (theirs, None):
            assert SocketClient(Endpoint(hub.address, keys)).submit(PING)().kind == Reply.WAIT
        assert hub.count("refused_clients") >= 1


def test_keys_are_private_and_never_overwritten(tmp_path):
    create_keys(tmp_path)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("*.key_secret")} == {0}
    with pytest.raises(InputError, match="already exists"):
        create_keys(tmp_path)


@pytest.mark.parametrize("text", ["", 'public-key = "short"', "public-key"])
def test_a_damaged_key_is_named(tmp_path, text):
    create_keys(tmp_path)
    (tmp_path / "hub.key").write_text(text)
    with pytest.raises(InputError, match=r"cannot read .*hub\.key"):
        SocketClient(Endpoint(f"ipc://{tmp_path.name}", tmp_path))


def test_bad_messages_are_refused_and_counted_and_the_hub_lives(tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "MAX_REQUEST_BYTES", 10_000)
    header = msgpack.unpackb(wire.encode(0, PING)[0])
    messages = {
        "malformed": [b"\xc1"],
        "protocol version 2": [msgpack.packb(header | {"version": 2})],
        "whole number": [msgpack.packb(header | {"id": 1e300})],
        "the limit is 10,000": [bytes(9000)] * 2,
    }
    with serving(tmp_path) as hub, Endpoint(hub.address).open_socket(zmq.DEALER) as raw:
        raw.connect(hub.address)
        raw.rcvtimeo = 1000 * SECONDS
        for cause, frames in messages.items():
            raw.send_multipart(frames)
            assert cause in wire.decode(raw.recv_multipart())[1].body["cause"]
        assert hub.count("refused_messages") == len(messages)

        client = SocketClient(Endpoint(hub.address))
        assert answer(client, PING).kind == Reply.RESTORE_FIRST
        with pytest.raises(RunError, match="Smaller tickets"):
            client.submit(Message(Ask.RESULT, {}, {"x": np.zeros(2000)}))


def test_a_hub_told_to_stop_asks_for_a_checkpoint_and_then_leaves(tmp_path):
    restore = {"epoch": 1, "config": make_config().model_dump(mode="json"), "snapshot": None}
    with serving(tmp_path) as hub:
        learner = SocketClient(Endpoint(hub.address))
        answer(learner, Message(Ask.RESTORE, restore))
        hub.stop.set()
        assert answer(learner, Message(Ask.BATCH, {"epoch": 1, "round": 0})).kind == Reply.CLOSING
        assert answer(learner, Message(Ask.SNAPSHOT, {"epoch": 1, "name": "last"})).kind == Reply.OK
        last_reply = learner.submit(Message(Ask.COMMIT, {"epoch": 1, "name": "last"}))
        time.sleep(0.3)  # as on a busy machine
        assert last_reply().kind == Reply.OK
        assert learner.submit(Message(Ask.BATCH, {"epoch": 1, "round": 0}))().kind == Reply.WAIT
        hub.thread.join(SECONDS / 3)
        assert not hub.thread.is_alive()


def test_a_hub_restarted_after_the_end_dismisses_workers_and_leaves(tmp_path):
    with serving(tmp_path) as hub:
        answer(SocketClient(Endpoint(hub.address)), Message(Ask.FINISH, {"epoch": 1, "status": "finished"}))
    with serving(tmp_path, linger=2) as hub:
        assert answer(SocketClient(Endpoint(hub.address)), Message(Ask.LEASE)).kind == Reply.DONE
        hub.thread.join(SECONDS)
        assert not hub.thread.is_alive()


def test_a_worker_leaves_once_the_launcher_has_removed_the_hubs_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sockets").mkdir()
    client = SocketClient(Endpoint("ipc://sockets/hub"))
    assert client.submit(PING)().kind == Reply.WAIT
    (tmp_path / "sockets").rmdir()
    assert client.submit(PING)().kind == Reply.DONE
