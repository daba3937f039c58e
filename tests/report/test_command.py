import csv
import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from commands import refusal, succeeds
from marlctl.numerals import count
from marlctl.report import text
from marlctl.report.grouping import compare
from marlctl.report.marl_eval import marl_eval_json
from marlctl.report.output import replace_report
from marlctl.report.reading import read_runs
from marlctl_shared.errors import InputError
from report.synthetic import write_run

ALGO = r"=_my:<script>$\x{|},&"
TASK = "../@<b>$\\bad$\n日.yaml"
ROBOT = {"env.task": TASK, "env.engine": "pettingzoo"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """One real report, with awkward names, from a process of its own."""
    root = tmp_path_factory.mktemp("report")
    for seed, won in enumerate((0.5, 0.7, 0.9)):
        write_run(root / f"-<img src=x>\udcff{seed}", [0, won], ALGO, seed, settings=ROBOT)
    write_run(root / "qmix", [0, 1], settings=ROBOT)
    write_run(root / "<i>broken", [0, 1]).config.write_text("<u>")
    script = "import sys; sys.modules['torch'] = None; from marlctl.cli import app; app()"
    done = subprocess.run(
        [sys.executable, "-c", script, "report", "."], cwd=root, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Left out <i>broken" in done.stderr
    assert all(line.startswith("note: ") for line in done.stderr.splitlines() if "font cache" not in line)
    assert "14.00 ± 9.94" in done.stdout
    return root / "report"


def test_the_page_is_self_contained_and_names_stay_text(out):
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), words.append
    parser.feed((out / "index.html").read_text())
    assert not {name for name, _ in tags} & {"script", "link", "i", "u"}
    assert {ALGO, "<i>broken", "-<img src=x>\\udcff0"} <= set(words)
    pairs = [pair for _, attributes in tags for pair in attributes]
    assert [value[:22] for key, value in pairs if key == "src"] == ["data:image/png;base64,"] * 2
    linked = {value for key, value in pairs if key == "href" and value[0] != "#"}
    assert linked == {path.name for path in out.glob("[!.]*")} - {"index.html"}


def test_figures_have_plain_names_and_both_formats(out):
    assert all(re.fullmatch(r"[\w.-]+", path.name, re.ASCII) for path in out.iterdir())
    assert [path.read_bytes()[1:4] for path in sorted(out.glob("*.p*"))] == [b"PDF", b"PNG"] * 2


def test_csv_has_numbers_and_no_formulas(out):
    single, three = csv.DictReader((out / "final.csv").read_text().splitlines())
    assert (three["label"], three["runs"][:2], three["engine"]) == ("'" + ALGO, "'-", "pettingzoo")
    assert (float(three["return_mean"]), float(three["return_mean_ci95"])) == pytest.approx((14, 9.936551))
    assert (single["return_mean_ci95"], single["too_few_seeds"], three["too_few_seeds"]) == ("", "1", "0")


def test_markdown_and_latex_are_escaped(out):
    assert r"| =\_my:\<script\>\$\\x{\|},\& |" in (out / "final.md").read_text()
    expected = r"=\_my:\textless{}script\textgreater{}\$\textbackslash{}x\{\textbar{}\},\&"
    assert expected in (out / "final.tex").read_text()
    assert (out / "final.tex").read_text().isascii()


def test_marl_eval_environments_are_rectangular_and_lose_nothing(tmp_path):
    plan = [(task, algo, seed) for task in ("3m", "8m") for algo in ("qmix", "a,b:C") for seed in (4, 7)]
    for number, (task, algo, seed) in enumerate([*plan, ("3m", "mat", 1)]):
        write_run(tmp_path / str(number), [0, seed / 8], algo, seed, settings={"env.task": task})
    report = compare(*read_runs([tmp_path], tmp_path / "report"), None)
    paired, single = json.loads(marl_eval_json(report.comparisons)).values()
    assert {task: list(algos) for task, algos in paired.items()} == {
        x: ["qmix", "a;b:C"] for x in ("3m", "8m")
    }
    assert list(single["3m"]) == ["mat"]
    scores = {"win_rate": [0.5], "return": [10], "ally_survival": [0.25], "enemy_mortality": [0.75]}
    run = paired["8m"]["qmix"]["run_1"]
    assert list(run) == ["step_0", "step_1", "absolute_metrics"]
    assert (run["step_1"], run["absolute_metrics"]) == ({"step_count": 10_000} | scores, scores)


def test_a_new_report_replaces_only_the_old_ones_files(tmp_path):
    replace_report(tmp_path, {"index.html": b"old", "old.png": b""})
    (tmp_path / "mine.png").write_text("mine")
    replace_report(tmp_path, {"index.html": b"new"})
    with pytest.raises(InputError, match=r"mine\.png is not from an earlier report"):
        replace_report(tmp_path, {"index.html": b"newer", "mine.png": b""})
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {
        "index.html": "new",
        "mine.png": "mine",
    }


def test_an_edited_list_of_files_cannot_reach_outside(tmp_path):
    replace_report(tmp_path / "out", {})
    (tmp_path / "mine").touch()
    (tmp_path / "out/.marlctl-report.json").write_text(json.dumps(["../mine", str(tmp_path / "mine")]))
    replace_report(tmp_path / "out", {})
    assert (tmp_path / "mine").exists()


def test_steps_reads_counts_and_the_last_report_may_be_among_the_folders(tmp_path):
    run, out = write_run(tmp_path / "a", [0, 0.5, 1], settings=ROBOT).path, tmp_path / "out"
    out.mkdir()
    assert re.search(r"10k +10\.00", succeeds("report", run, out, "--out", out, "--steps", "1e4"))
    assert "Left out" not in (out / "final.md").read_text()


def test_bad_input_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "holds no run" in refusal("report", ".")
    write_run(tmp_path / "a", [0, 1])
    assert "typo does not exist" in refusal("report", "a", "typo")
    assert "steps cannot be 'many'" in refusal("report", "a", "--steps", "many")
    assert "a: it has 10k of the 1M steps" in refusal("report", "a", "--steps", "1M")
    assert "is a file" in refusal("report", "a", "--out", "a/config.yaml")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_names_that_differ_only_in_case_are_kept_apart():
    assert text.distinct(["a", "A", "a #2"]) == ["a", "A #2", "a #2 #2"]


def test_counts_are_exact():
    counts = [999, 1500, 25_113, 200_000, 10_050_000, 10**7]
    assert list(map(count, counts)) == ["999", "1.5k", "25113", "200k", "10.05M", "10M"]


def test_latex_has_minus_signs_and_no_ligatures():
    assert text.latex("-1.5 ± 2") == r"$-$1.5 $\pm$ 2"
    assert text.latex("[a--é«") == r"{[}a-{}-é\textbackslash{}xab"
