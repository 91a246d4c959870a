"""Runs: their history and their routes."""
