"""From flags and files to a run's settings."""

from pathlib import Path

import pytest

from commands import refusal, succeeds
from marlctl.settings import resolve
from marlctl_replay.budget import needed_bytes
from marlctl_shared.config import RunConfig

FILE = "algo: qicm-no-td\nsteps: 200k\nq:\n  lr: 5e-4\nattention:\n  mask_self: false\n"


def saved(text, encoding="utf-8"):
    path = Path("settings.yaml")
    path.write_bytes(text.encode(encoding))
    return path


def settings(*assignments, file=None):
    return RunConfig.flat(resolve(file, assignments, {}))


def dry_run(*options):
    return succeeds("up", "--dry-run", *options)


def test_algorithm_then_task_then_preset_depart_from_the_defaults():
    assert settings("algo=qmix", "env.task=2s3z")["q.td_lambda"] == 0.6
    assert [settings("algo=qmix", f"preset={name}")["q.td_lambda"] for name in ("default", "paper")] == [
        0.8,
        0.6,
    ]
    assert settings("algo=qicm")["q.td_lambda"] == 0.8
    assert settings("algo=qmix", "env.task=6h_vs_8z")["q.td_lambda"] == 0.3
    assert (settings()["env.reward"], settings("preset=paper")["env.reward"]) == ("signed", "smac")


def test_the_headlines_baseline_and_ablations_share_its_tuning():
    keys = ("steps", "replay.batch_episodes", "exploration.anneal_steps", "q.cooldown_start")
    tuned = [settings(f"algo={algo}", "env.task=6h_vs_8z") for algo in ("qicm", "qmix", "qicm-no-per")]
    assert {tuple(each[key] for key in keys) for each in tuned} == {(5_000_000, 32, 200_000, 2_500_000)}
    for untuned in ("preset=paper", "env.engine=sc2"):
        chosen = settings("env.task=6h_vs_8z", untuned)
        assert tuple(chosen[key] for key in keys) == (10_000_000, 128, 500_000, None)


def test_only_a_q_learners_default_gives_timar_its_own_adam():
    runs = (["algo=qmix+timar"], ["algo=qmix+timar", "preset=paper"], ["algo=mat+timar"])
    assert [settings(*run)["aux.optimiser"] for run in runs] == ["separate", "shared", "shared"]


def test_a_file_overrides_algorithm_task_and_preset():
    chosen = {"replay.alpha": 0.1, "steps": 7, "collection.lag": 5}
    file = saved("".join(f"{key}: {value}\n" for key, value in chosen.items()))
    assert settings("algo=qicm", "env.task=6h_vs_8z", "preset=paper", file=file).items() >= chosen.items()


def test_set_overrides_a_file_and_a_flag_overrides_both():
    options = ("--config", saved("seed: 2"), "--set", "seed=3", "--set", "seed=4")
    assert "\nseed: 4\n" in dry_run(*options)
    assert "\nseed: 0\n" in dry_run("--seed", 0, *options)


@pytest.mark.parametrize(
    ("text", "steps"),
    [("200k", 200_000), ("10M", 10**7), ("1e6", 10**6), ("1.5m", 1_500_000), ("1_000", 1000), ("010", 10)],
)
def test_steps_read_as_people_write_them(text, steps):
    assert f"\nsteps: {steps}\n" in dry_run("--steps", text)
    assert settings(file=saved(f"steps: {text}"))["steps"] == steps


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FILE, "utf-8"),
        (FILE, "utf-8-sig"),
        (FILE, "utf-16"),
        (FILE.replace("\n", "\r\n"), "utf-8"),
        (f"---\n# λ stays as it is\n{FILE}replay:\n\n", "utf-8"),
        ("algo: 'qicm-no-td'\nsteps: 2e5\nq.lr: 0.0005\nattention.mask_self: no", "utf-8"),
        (
            '{"algo": "qicm-no-td", "steps": 200000, "q": {"lr": 5e-4}, "attention": {"mask_self": false}}',
            "utf-8",
        ),
    ],
    ids=["plain", "BOM", "UTF-16", "CRLF", "comment and empty section", "dotted keys", "JSON"],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    expected = settings("algo=qicm-no-td", "steps=200000", "q.lr=0.0005", "attention.mask_self=false")
    assert settings(file=saved(text, encoding)) == expected


def test_an_exponent_without_a_point_is_a_number():
    assert settings(file=saved("q: {gamma: 1e-3}"))["q.gamma"] == 0.001  # YAML 1.1 calls it text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\nseed: 2", "seed is set twice"),
        ("q:\n  lr: 1\nq.lr: 2", "q.lr is set twice"),
        ("q:\n  lrr: 1", "Did you mean q.lr?"),
        ("repaly:\n  alpha: 1", "unknown section 'repaly'. Did you mean replay"),
        ("algo: qmix\nseed: [1, 2]", "line 2: seed takes a single value"),
        ("seed=3", "line 1: expected lines of `key: value`"),
        ("q:\n\tlr: 1", "at line 2"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(text, cause):
    message = refusal("up", "--config", saved(text))
    assert message.startswith("error: settings.yaml: ")
    assert cause in message


def test_dry_run_starts_and_creates_nothing(workspace):
    text = dry_run("--map", "6h_vs_8z", "--run-dir", "new")
    assert text.startswith("# qicm on 6h_vs_8z | engine: embedded simulator")
    assert "Its experience needs up to" in text
    assert list(workspace.iterdir()) == []


def test_dry_run_output_works_as_a_config():
    text = dry_run("--map", "MMM2", "--preset", "paper", "--set", "q.lr=1e-5", "--set", "replay.episodes=500")
    assert dry_run("--config", saved(text)) == text


def test_another_algorithm_on_a_resolved_config_keeps_only_the_users_choices():
    file = saved(dry_run("--algo", "qicm", "--set", "q.lr=1e-5"))
    assert dry_run("--config", file, "--algo", "qmix") == dry_run("--algo", "qmix", "--set", "q.lr=1e-5")


def test_the_largest_battles_get_a_bounded_replay_unless_the_user_sizes_it():
    def resolved(*assignments):
        return resolve(None, assignments, {"env.task": "27m_vs_30m", "env.engine": "embedded"})

    assert needed_bytes(resolved()) <= 3 << 30 < needed_bytes(resolved("replay.episodes=5000"))
