"""The TORCH_TRACE format: bytes to records (`framing`), records to the model (`reader`, `handlers`)."""
