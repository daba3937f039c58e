"""The command line. Each command imports what it needs, so that `--help` and bad input answer at once."""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from marlctl import options
from marlctl.evaluation.command import evaluate
from marlctl.export.command import export
from marlctl.k8s import commands as k8s
from marlctl.options import RunDir, plain_errors
from marlctl.process import stop_with_launcher, tune_process
from marlctl.sweep.command import sweep
from marlctl.watch.command import watch
from marlctl_shared import watchdog
from marlctl_shared.errors import InputError, RunError
from marlctl_shared.protocol import LINGER_SECONDS, Role

app = typer.Typer(
    help="Train cooperative multi-agent RL policies.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(k8s.app, name="k8s")


@app.callback()
def _before_any_command() -> None:
    tune_process()


@app.command()
@plain_errors()
def up(
    algo: options.Algo = None,
    map_name: options.Map = None,
    env: options.Env = None,
    engine: options.Engine = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    actors: options.Actors = 1,
    device: options.Device = None,
    run_dir: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder.  [default: under runs/]")
    ] = None,
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    assignments: options.Assignments = None,
    init_from: options.InitFrom = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check and print the settings; start nothing.")
    ] = False,
    inline: options.Inline = False,
    detach: options.Detach = False,
) -> None:
    """Start a run and follow it. Ctrl-C saves it."""
    if init_from is not None:
        assignments = [*(assignments or []), f"init_from={init_from}"]
    config = options.run_config(
        algo, map_name, env, engine, steps, seed, device, preset, config_file, assignments
    )

    from marlctl import runs

    if dry_run:
        runs.dry_run(config, run_dir)
    else:
        raise typer.Exit(runs.up(config, run_dir, runs.Launch(actors, inline, detach)))


@app.command()
@plain_errors()
def resume(
    run_dir: RunDir,
    steps: options.Steps = None,
    actors: options.Actors = 1,
    device: options.Device = None,
    inline: options.Inline = False,
    detach: options.Detach = False,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Carry on from a run's last checkpoint."""
    if supervised:  # by a sweep, which starts it again if it hangs
        stop_with_launcher(Role.LEARNER)
        if inline:
            watchdog.watch_this_process()
    from marlctl import runs

    raise typer.Exit(runs.resume(run_dir, steps, device, runs.Launch(actors, inline, detach), supervised))


app.command()(sweep)


@app.command()
@plain_errors()
def status(run_dir: RunDir, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Show how a run stands, and its services."""
    from marlctl import display, runs

    report = runs.status(run_dir)
    print(json.dumps(report, indent=2) if as_json else display.status_text(report))


@app.command()
@plain_errors()
def down(run_dir: RunDir) -> None:
    """Save a run and stop it."""
    from marlctl import background, display, runs

    background.stop(run_dir)
    print(display.status_text(runs.status(run_dir)))


@app.command()
@plain_errors()
def logs(
    run_dir: RunDir,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Only this log: learner, actor, actor-0, launcher...")
    ] = None,
    lines: Annotated[int, Option("--lines", "-n", min=0, max=10**9, help="From the end of each log.")] = 40,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
) -> None:
    """Print a run's logs."""
    from marlctl.logs import print_logs

    print_logs(run_dir, name, lines, follow)


app.command("eval")(evaluate)


@app.command()
@plain_errors()
def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Run folders, or folders that hold them.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the report goes.")] = Path("report"),
    steps: Annotated[
        str | None, Option(metavar="N", help="Compare at N steps: cut longer runs, leave out shorter ones.")
    ] = None,
) -> None:
    """Compare runs over seeds: a page, figures and tables."""
    from marlctl.report import print_report

    print_report(folders, out, steps)


app.command()(watch)
app.command()(export)


@app.command("list")
def list_names() -> None:
    """List the algorithms, tasks and settings."""
    from marlctl.listing import print_listing

    print_listing()


@app.command()
def doctor() -> None:
    """Check this machine's set-up, StarCraft II included, and say what to do next."""
    from marlctl.doctor import print_findings

    raise typer.Exit(print_findings())


@app.command("keys")
@plain_errors()
def make_keys(folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Make the keys that services need to talk over a network."""
    from marlctl_shared.keys import create_keys

    create_keys(folder)
    print(f"Wrote keys to {folder}. Keep the *.key_secret files private.")


@app.command()
@plain_errors()
def serve(
    role: Role,
    hub: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Where replay listens: ipc://PATH or tcp://HOST:PORT.  [default: that of the run in DIR]",
        ),
    ] = None,
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="From `marlctl keys`. Needed beyond this machine.")
    ] = None,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="Needed by learner and replay.")] = None,
    config_file: Annotated[
        Path | None, Option("--config", metavar="FILE", help="The learner's settings, for a new run.")
    ] = None,
    metrics_host: Annotated[str, Option(metavar="ADDRESS", help="Where metrics are exported.")] = "127.0.0.1",
    metrics_port: Annotated[int, Option(min=0, max=65535, help="Prometheus port; 0 takes a free one.")] = 0,
    linger: Annotated[
        int, Option(min=0, metavar="SECONDS", help="How long replay tells latecomers that the run is over.")
    ] = LINGER_SECONDS,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run one service. `up` does this for you."""
    if supervised and hub:
        stop_with_launcher(role, hub)
    from marlctl import services

    placement = services.Placement(hub, keys, run_dir, metrics_host, metrics_port)
    try:
        exit_status = services.serve(role, placement, config_file, linger)
    except (InputError, RunError):
        raise
    except Exception:  # Python would exit 1, which tells an orchestrator that a restart is no use.
        traceback.print_exc()
        exit_status = os.EX_SOFTWARE
    if supervised:  # Python's own shutdown is slow with torch, and would silence the launcher's watcher.
        sys.stdout.flush()
        os._exit(exit_status)
    raise typer.Exit(exit_status)
