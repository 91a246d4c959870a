"""Where pixels go: arrays, GeoTIFFs, pictures, tables and training chips."""
