"""Keeps payloads and gives them back by handle, and is the one way to the output folder."""
