"""What can be checked of the files in deploy/ without building or starting a container."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from commands import succeeds
from deploy.programs import DEPLOY, REPOSITORY, attempt, output_of
from marlctl.cli import app
from marlctl_shared.protocol import Role

COMPOSE = ["docker-compose", "--env-file=/dev/null", f"--file={DEPLOY / 'compose.yaml'}"]


@pytest.fixture(scope="module")
def services():
    command = [*COMPOSE, f"--file={DEPLOY / 'compose.gpu.yaml'}", "config", "--format=json"]
    return json.loads(output_of(*command, env={"GRAFANA_PASSWORD": "for this test"}))["services"]


def test_the_generated_files_are_current(tmp_path):
    output_of(sys.executable, DEPLOY / "generate.py", tmp_path)
    fresh = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.*")}
    assert len(fresh) == 4
    assert {name: (DEPLOY / name).read_text() for name in fresh} == fresh, "run `make generate`"


def test_the_image_is_given_every_package_of_the_wheel():
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    lines = re.findall(r"^COPY (\w.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    copied = set(" ".join(lines).split())
    assert {Path(package).parts[0] for package in build["targets"]["wheel"]["packages"]} <= copied
    assert copied == set(re.findall(r"^!(.*)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE))
    assert all((REPOSITORY / name).exists() for name in copied)


def test_compose_has_no_default_password():
    result = attempt(*COMPOSE, "config", env={})
    assert result.returncode != 0
    assert "GRAFANA_PASSWORD" in result.stderr


def test_compose_publishes_only_on_loopback_and_mounts_files_that_exist(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    volumes = [volume for service in services.values() for volume in service["volumes"]]
    assert {Path(volume["source"]).exists() for volume in volumes if volume["type"] == "bind"} == {True}


@pytest.mark.parametrize("role", Role)
def test_compose_gives_valid_commands_at_the_port_that_is_scraped(services, role):
    name, *arguments = services[role]["command"]
    options = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    (discovery,) = job["dns_sd_configs"]
    assert options["role"] == role in discovery["names"]
    assert options["metrics_port"] == discovery["port"]


def test_composes_settings_are_valid():
    assert "algo: qicm" in succeeds("up", "--config", DEPLOY / "settings.yaml", "--dry-run")
