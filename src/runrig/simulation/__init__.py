"""Replay a trace, or a server's history, through the production scheduler."""
