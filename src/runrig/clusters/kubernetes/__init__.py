"""A Kubernetes cluster that has runrig's chart, reached through its custom resources."""
