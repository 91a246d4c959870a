"""Cards: discovery, partitions and CDI, with one package for each vendor."""
