"""What a log says, as plain data. No I/O."""
