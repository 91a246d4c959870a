"""The daemon on each Kubernetes node: it finds the cards, and is their device plugin."""
