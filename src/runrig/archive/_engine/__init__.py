"""The values that the `ee` language evaluates to, and their evaluation a block at a time."""
