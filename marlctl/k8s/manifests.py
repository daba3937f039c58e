"""A run as Kubernetes objects: a Job for each role, and what those need."""

from collections.abc import Iterable

import yaml

from marlctl.k8s.destination import Destination, Manifest
from marlctl.k8s.pods import HUB_PORT, METRICS_PORT, SETTINGS_FILE, STATEFUL, service_pod
from marlctl.k8s.scraping import pod_monitor
from marlctl.k8s.sizing import Sizes, size_run
from marlctl_shared.applicable import used_settings
from marlctl_shared.config import RunConfig, nested
from marlctl_shared.envs.labels import conditions
from marlctl_shared.protocol import Role
from marlctl_shared.yaml_files import as_comment, as_yaml

_CRASHES_OF_A_POD, _CRASHES_OF_A_POOL = 20, 200
"""A Job counts them over the whole run."""


def render(config: RunConfig, destination: Destination, actors: int, with_pod_monitor: bool) -> str:
    sizes = size_run(config)
    manifests = [
        _settings(config, destination),
        *(_claim(role, destination, sizes) for role in STATEFUL),
        _hub_service(destination),
        *_network_policies(destination),
        *(_job(role, config, destination, sizes, actors) for role in Role),
        *([pod_monitor(destination)] if with_pod_monitor else []),
    ]
    hardware = f"{config.learner.device}, {config.learner.precision}"
    headline = f"{destination.name} | engine: {' | '.join(conditions(config.env))} | {hardware}"
    return as_comment(headline) + as_documents(manifests)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """kubectl takes more for a number or a truth value than PyYAML does, such as 1e3, 0o7 and y."""
        is_ambiguous = text[:1].isdigit() or text.lower() in ("y", "n")
        style = "|" if "\n" in text else '"' if is_ambiguous else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_documents(manifests: Iterable[Manifest]) -> str:
    return yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False)


def _settings(config: RunConfig, destination: Destination) -> Manifest:
    # Immutable, so that another run of the same name is refused when it is applied, not at the next restart.
    data = {SETTINGS_FILE: as_yaml(nested(used_settings(config)))}
    return destination.manifest("v1", "ConfigMap", "settings", immutable=True, data=data)


def _claim(role: Role, destination: Destination, sizes: Sizes) -> Manifest:
    spec: Manifest = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": f"{sizes.volume_gib[role]}Gi"}},
    }
    if destination.storage_class:
        spec["storageClassName"] = destination.storage_class
    return destination.manifest("v1", "PersistentVolumeClaim", role, spec=spec)


def _hub_service(destination: Destination) -> Manifest:
    spec = {
        "selector": destination.labels(Role.REPLAY),
        "ports": [{"name": "hub", "port": HUB_PORT}],
        "publishNotReadyAddresses": True,  # a terminating replay still has a checkpoint to take
    }
    return destination.manifest("v1", "Service", Role.REPLAY, spec=spec)


def _network_policies(destination: Destination) -> list[Manifest]:
    run, replay = ({"podSelector": {"matchLabels": destination.labels(role)}} for role in (None, Role.REPLAY))
    monitoring = {"matchLabels": {"kubernetes.io/metadata.name": destination.monitoring_namespace}}
    hub, dns = [{"port": HUB_PORT}], [{"port": 53, "protocol": protocol} for protocol in ("UDP", "TCP")]
    of_every_pod = run | {
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"from": [{"namespaceSelector": monitoring}], "ports": [{"port": METRICS_PORT}]}],
        "egress": [{"to": [replay], "ports": hub}, {"ports": dns}],
    }
    of_the_hub = replay | {"policyTypes": ["Ingress"], "ingress": [{"from": [run], "ports": hub}]}
    return [
        destination.manifest("networking.k8s.io/v1", "NetworkPolicy", part, spec=spec)
        for part, spec in (("pods", of_every_pod), ("hub", of_the_hub))
    ]


def _job(role: Role, config: RunConfig, destination: Destination, sizes: Sizes, actors: int) -> Manifest:
    """Workers have no `completions`: their number can change, and none starts once one has exited 0."""
    spec: Manifest
    if role in STATEFUL:
        spec, hopeless = {"completions": 1, "backoffLimit": _CRASHES_OF_A_POD}, [1, 2]
    else:  # one worker's failure may be its node's, and failing the Job would end all the others
        parallelism = actors if role == Role.ACTOR else 1
        spec, hopeless = {"parallelism": parallelism, "backoffLimit": _CRASHES_OF_A_POOL}, [2]
    rules = [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
        {"action": "FailJob", "onExitCodes": {"operator": "In", "values": hopeless}},
    ]
    spec |= {"podFailurePolicy": {"rules": rules}, "template": service_pod(role, config, destination, sizes)}
    return destination.manifest("batch/v1", "Job", role, spec=spec)
