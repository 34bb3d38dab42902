"""The one way to the output folder: the sink, staging and the swap, and bundles."""
