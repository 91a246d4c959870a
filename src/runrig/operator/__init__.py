"""A cluster's controllers. Each pass works from the present state, so it may be killed at any time."""
