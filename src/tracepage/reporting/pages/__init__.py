"""Typed data for each page. Python works it out here, and the templates only place it."""
