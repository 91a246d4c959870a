"""The Kubernetes client: requests, informers, the leader's lease, and runrig's custom resources."""
