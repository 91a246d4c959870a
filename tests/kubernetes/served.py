"""A server that has a lab's cluster, with the rights that the chart gives a server."""

import shlex


def kubeconfig(rig, lab):
    path = rig.folder / "lab.kubeconfig"
    path.write_text(rig.ok("clusters", "kubeconfig", env={"KUBECTL": shlex.join(lab.command)}))
    return path


def joined(rig, lab):
    rig.up(fleet=None).ok("clusters", "add", "lab", "--kubeconfig", kubeconfig(rig, lab))
    return rig
