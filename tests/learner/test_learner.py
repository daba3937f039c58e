"""The learner's side of the ticket protocol, against a real hub and workers in this thread."""

import json
import shutil
import threading
import weakref
from itertools import count, islice, pairwise

import numpy as np
import pytest
import torch

from finished import contents, finished_run
from marlctl_actor.actor import Actor
from marlctl_evaluator.evaluator import Evaluator
from marlctl_learner import curves, learner
from marlctl_learner.checkpoints import Checkpoints
from marlctl_learner.kept import KeptPolicies, read_kept
from marlctl_learner.learner import MAX_PENDING_EVALS, Learner, weights_sha256
from marlctl_replay import feeds
from marlctl_replay.hub import Hub
from marlctl_replay.server import InlineClient
from marlctl_shared.errors import RunError
from marlctl_shared.files import read_json
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import Ask, Reply, Role
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.wire import Message, group
from samples import make_config

TINY = {
    "steps": 400,
    "collection__episodes_per_round": 2,
    "collection__lag": 1,
    "exploration__anneal_steps": 300,
    "replay__episodes": 8,
    "replay__batch_episodes": 6,
    "eval__interval": 100,
    "eval__episodes": 2,
    "eval__keep_interval": 300,
}


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    monkeypatch.setattr(curves, "draw_curves", lambda *_: None)


class Run:
    """The services, on a line that records the learner's requests and lets `interfere` answer them."""

    def __init__(self, path, interfere=lambda run, request: None, **changes):
        path.mkdir(exist_ok=True)
        self.folder, self.requests, self._interfere = RunFolder(path), [], interfere
        self.folder.write_config(make_config(**TINY | changes))
        self.folder.register(Role.LEARNER)
        self.start_hub()
        self.learner = Learner(self.folder, self, Exporter(Role.LEARNER), threading.Event()).run()
        self.actor, self.evaluator = (kind(self, Exporter(kind.role)).run() for kind in (Actor, Evaluator))

    def start_hub(self):
        self._client = InlineClient(Hub(self.folder, Exporter(Role.REPLAY)))

    def submit(self, request):
        if request.kind not in (Ask.LEASE, Ask.RENEW, Ask.RESULT, Ask.FAIL):
            self.requests.append(request)
            if reply := self._interfere(self, request):
                return lambda: reply
        return self._client.submit(request)

    def sent(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def finish(self):
        """The last weights, every evaluation and the kept policies."""
        for _ in islice(self.learner, 1000):
            next(self.actor), next(self.evaluator)
        summary = read_json(self.folder.summary)
        assert summary["status"] == "finished"
        return summary["weights_sha256"], self.folder.evals.read_text(), contents(self.folder.policies)


def test_a_warm_up_round_publishes_a_version_of_unchanged_weights(tmp_path):
    run = Run(tmp_path)
    run.finish()
    published = run.sent(Ask.PUBLISH)
    digests = [weights_sha256(group("weights", request.arrays)) for request in published]
    assert [request.body["version"] for request in published] == list(range(len(published)))
    assert [a != b for a, b in pairwise(digests[:5])] == [False, False, True, True]


def test_lost_requests_are_sent_again(tmp_path):
    def lose_every_third(run, _request):
        return Message(Reply.WAIT, {"on": Role.REPLAY}) if len(run.requests) % 3 == 1 else None

    assert Run(tmp_path / "lossy", lose_every_third).finish() == Run(tmp_path / "calm").finish()


@pytest.mark.parametrize("moment", [Ask.PUBLISH, Ask.SNAPSHOT, Ask.COMMIT])
def test_a_hub_restart_goes_back_to_the_last_commit_and_changes_no_result(tmp_path, moment):
    def restart(run, request):
        if request.kind == moment and len(run.sent(moment)) == 5:
            run.start_hub()

    run = Run(tmp_path / "restarted", restart, learner__checkpoint_seconds=1e-9)
    assert run.finish() == Run(tmp_path / "calm").finish()
    assert [(ask.body["epoch"], bool(ask.body["snapshot"])) for ask in run.sent(Ask.RESTORE)] == [
        (1, False),
        (2, True),
    ]


def test_a_run_given_more_steps_ends_as_if_it_had_them_from_the_start(tmp_path):
    Run(tmp_path / "extended", steps=200).finish()
    assert Run(tmp_path / "extended").finish()[0] == Run(tmp_path / "calm").finish()[0]


@pytest.mark.parametrize(
    "changes",
    [
        {"collection__lag": 0},
        {"collection__lag": 2, "replay__episodes": 100, "replay__batch_episodes": 2, "replay__steps": 130},
        {
            "algo": "qmix+timar",
            "replay__episodes": 2,
            "replay__batch_episodes": 2,
            "collection__episodes_per_round": 3,
        },
    ],
    ids=["no lag", "a bound on steps", "rounds that overfill the replay"],
)
def test_the_mirror_changes_no_result_even_if_it_comes_and_goes(tmp_path, monkeypatch, changes):
    def train(name, *legs):
        for steps, mirrored in legs:
            monkeypatch.setattr(learner, "has_room_for_mirror", lambda *_, answer=mirrored: answer)
            run = Run(tmp_path / name, steps=steps, **changes)
            weights = run.finish()[0]
            assert {request.body["mirrored"] for request in run.sent(Ask.BATCH)} == {mirrored}
        return weights

    expected = train("without", (600, False))
    assert train("with", (600, True)) == expected
    assert train("changing", (150, True), (300, False), (600, True)) == expected


def test_a_hub_restart_while_the_mirror_fills_changes_no_result_and_leaves_one_mirror(tmp_path, monkeypatch):
    mirrors, fetch = [], learner.Mirror.fetch

    def fetch_alone(mirror, hub):
        assert not any(earlier() for earlier in mirrors)
        mirrors.append(weakref.ref(mirror))
        return fetch(mirror, hub)

    def restart(run, request):
        if (request.kind, len(run.sent(request.kind))) in [(Ask.PUBLISH, 6), (Ask.ROWS, 4)]:
            run.start_hub()

    calm = Run(tmp_path / "calm").finish()
    monkeypatch.setattr(feeds, "_PART_BYTES", 5000)
    monkeypatch.setattr(learner.Mirror, "fetch", fetch_alone)
    assert Run(tmp_path / "restarted", restart, learner__checkpoint_seconds=1e-9).finish() == calm
    assert len(mirrors) == 3


def test_the_learner_waits_for_evaluators_only_once_the_backlog_is_full(tmp_path):
    run = Run(tmp_path, steps=1200)
    for _ in islice(run.learner, 60):
        next(run.actor)
    tickets = [ticket for request in run.sent(Ask.PUBLISH) for ticket in request.body["tickets"]]
    assert sum(ticket["role"] == Role.EVALUATOR for ticket in tickets) == MAX_PENDING_EVALS + 1

    steps = [int(row.split(",")[1]) for row in run.finish()[1].splitlines()[1::2]]
    assert steps[:13] == list(range(0, 1201, 100))


def test_an_evaluation_in_several_tickets_is_logged_as_one(tmp_path):
    rows = (
        Run(tmp_path, steps=100, eval__episodes=5, eval__episodes_per_ticket=2).finish()[1].splitlines()[1:]
    )
    assert [row.split(",")[4] for row in rows] == list("01234" * 2)


def test_a_resume_with_other_learning_settings_is_refused(tmp_path):
    Run(tmp_path, steps=100).finish()
    with pytest.raises(RunError, match=r"q\.gamma is 0\.5 .* trained with 0\.99"):
        Run(tmp_path, q__gamma=0.5).finish()


def test_an_update_that_overflows_is_neither_published_nor_saved(tmp_path):
    run = Run(tmp_path, q__lr=1e38, learner__checkpoint_seconds=1e-9)
    with pytest.raises(RunError, match="lower learning rate"):
        run.finish()
    assert all(np.isfinite(array).all() for array in run.sent(Ask.PUBLISH)[-1].arrays.values())
    saved = Checkpoints(run.folder.checkpoints).load()["algorithm"]
    assert all(value.isfinite().all() for value in saved.values() if isinstance(value, torch.Tensor))


def test_a_checkpoint_that_fails_now_and_then_is_tried_again(tmp_path):
    def fill_the_disk(run, request):
        if request.kind == Ask.SNAPSHOT and len(run.sent(Ask.SNAPSHOT)) in (2, 3, 5, 6):
            return Message(Reply.ERROR, {"cause": "no space left"})
        return None

    run = Run(tmp_path / "full", fill_the_disk, learner__checkpoint_seconds=1e-9)
    assert run.finish() == Run(tmp_path / "calm").finish()


def test_a_learner_restarted_after_the_end_needs_no_hub(tmp_path):
    Run(tmp_path, steps=100).finish()
    again = Run(tmp_path, steps=100)
    again.finish()
    assert again.requests == []


def test_kept_policies_are_those_that_were_evaluated(tmp_path):
    run = Run(tmp_path, collection__episodes_per_round=1)
    last, _, files = run.finish()
    evaluated = {
        ticket["index"]: weights_sha256(group("weights", request.arrays))
        for request in run.sent(Ask.PUBLISH)
        for ticket in request.body["tickets"]
        if ticket["role"] == Role.EVALUATOR
    }
    lines = [line for line in map(json.loads, run.folder.metrics.open()) if line["kind"] == "eval"]
    best = max(lines, key=lambda line: (line["win_rate"], line["return_mean"], line["step"]))["step"]
    expected = {"0": evaluated[0], "300": evaluated[300], "best": evaluated[best], "last": last}
    assert {name: weights_sha256(read_kept(run.folder, name).weights) for name in expected} == expected
    assert len(files) <= len(expected) + 1  # and the index


@pytest.mark.parametrize("victim", ["commit", "settle"])
def test_a_learner_that_dies_around_a_commit_keeps_the_same_policies(tmp_path, monkeypatch, victim):
    class Killed(BaseException):
        pass

    calm = Run(tmp_path / "calm").finish()
    owner = Checkpoints if victim == "commit" else KeptPolicies
    original, calls = getattr(owner, victim), count(1)

    def die_now_and_then(*arguments):
        if next(calls) % 4 == 0:
            raise Killed
        return original(*arguments)

    monkeypatch.setattr(owner, victim, die_now_and_then)
    deaths = 0
    while not (tmp_path / "killed/summary.json").exists():
        run = Run(tmp_path / "killed", learner__checkpoint_seconds=1e-9)
        try:
            outcome = run.finish()
        except Killed:
            deaths += 1
            for name in ("last", "best", "0"):  # all that the index names is there
                assert read_kept(run.folder, name).weights
    assert deaths
    assert outcome == calm


def test_a_warm_start_needs_its_source_only_once(tmp_path):
    def delete_source_and_restart(run, request):
        if request.kind == Ask.PUBLISH and len(run.sent(Ask.PUBLISH)) == 3:  # before any checkpoint
            shutil.rmtree(source.path)
            run.start_hub()

    source = finished_run(tmp_path / "source")
    weights = weights_sha256(read_kept(source, "last").weights)
    calm = Run(tmp_path / "calm", init_from=str(source.path)).finish()
    run = Run(tmp_path / "restarted", delete_source_and_restart, init_from=str(source.path))
    assert run.finish() == calm
    assert weights_sha256(group("weights", run.sent(Ask.PUBLISH)[0].arrays)) == weights
