"""Clusters, their settings and their nodes."""
