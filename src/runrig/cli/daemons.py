"""`runrig agent` and `runrig operator`, which run in the chart's pods."""

import logging
from pathlib import Path

from runrig.model.errors import needs_extra


def _log_progress() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("runrig").setLevel(logging.INFO)


def agent(
    *,
    node: str,
    namespace: str,
    pod: str,
    device_plugins: Path,
    pod_resources: Path,
    cdi: Path,
    state: Path,
    state_on_host: str | None = None,
    host_root: Path = Path("/"),
    driver_root: str = "/",
    containerd_config: str = "/etc/containerd/config.toml",
    configs: Path | None = None,
    default_config: str | None = None,
    fleet: Path | None = None,
    metrics: str | None = None,
    counters: Path | None = None,
) -> None:
    """Find a Kubernetes node's cards, and be their device plugin. The chart sets these options."""
    with needs_extra("kubernetes"):
        from runrig.agent.daemon import run_agent
        from runrig.agent.serving import Settings
        from runrig.devices.nvidia.host_files import HostFiles
        from runrig.kube.waking import until_terminated

    _log_progress()
    settings = Settings(
        node=node,
        pod=(namespace, pod),
        files=HostFiles(host_root, driver_root),
        device_plugins=device_plugins,
        pod_resources=pod_resources,
        cdi=cdi,
        state=state,
        containerd_config=containerd_config,
        configs=configs,
        default_config=default_config,
        fleet=fleet,
        metrics=metrics,
        counters=counters,
        state_on_host=state_on_host,
    )
    until_terminated(run_agent(settings))


def operator(
    *,
    namespace: str,
    pod: str,
    image: str,
    driver_image: str = "",
    toolkit_image: str = "",
    name: str = "runrig",
    uninstall: bool = False,
    metrics: str | None = None,
) -> None:
    """Run a Kubernetes cluster's controllers. The chart sets these options.

    Parameters
    ----------
    uninstall
        Take runrig's labels off the nodes, and exit.
    """
    with needs_extra("kubernetes"):
        from runrig.kube.waking import until_terminated
        from runrig.operator import daemon, uninstalling
        from runrig.operator.view import Settings

    _log_progress()
    settings = Settings(name, namespace, pod, image, driver_image, toolkit_image)
    until_terminated(uninstalling.uninstall() if uninstall else daemon.run_operator(settings, metrics))
