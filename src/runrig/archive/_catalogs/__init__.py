"""Scenes: the kinds of archive, Earth Engine's names for their contents, indexing and downloading."""
