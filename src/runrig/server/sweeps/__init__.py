"""Sweeps: many runs that are made, awaited and stopped under one name."""
