"""The `Cluster` interface, and the local cluster."""
