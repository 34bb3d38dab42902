"""Cleans what was read before any of it is written. Readers parse the originals; all later layers see the result."""
