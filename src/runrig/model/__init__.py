"""The nouns of runrig, as pydantic models with no I/O."""
