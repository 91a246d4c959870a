"""Processes and containers on this machine."""
