"""The ledger trial and its plugin. A real kubelet (1.34.3) passed it, so the stand-in must.

The plugin keeps the .proto files that spoke to that kubelet, so they check the stand-in's own.
"""
