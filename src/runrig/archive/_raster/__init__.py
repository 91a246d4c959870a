"""Pixels: grids, shapes, the two readers and resampling."""
