"""Bytes: files on disk, over HTTP and in buckets, with retries and credentials."""
