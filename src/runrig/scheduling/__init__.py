"""Capacity views, sizing, placement and the queue. Pure: a snapshot in, decisions out."""
