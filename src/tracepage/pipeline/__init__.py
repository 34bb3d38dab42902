"""Wires inputs, readers, analysis, site and exports together."""
