"""A real Kubernetes control plane with stand-in nodes, all plain processes on loopback."""
