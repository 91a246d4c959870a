"""This machine, or a simulated fleet on it, as a cluster."""
