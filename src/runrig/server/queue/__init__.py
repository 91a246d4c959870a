"""The queue: who waits, who holds what until when, and each project's quotas."""
