"""A stand-in for a kubelet and its container runtime, which runs each container as a plain process.

It keeps the kubelet's awkward habits, since those are what a device plugin must survive. It makes no
namespaces, mounts or cgroups, so it enforces no limit, user or read-only flag, and it runs no probes.
"""
