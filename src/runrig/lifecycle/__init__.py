"""What a workload does next, given what was observed. Pure, and the same on every kind of cluster."""
