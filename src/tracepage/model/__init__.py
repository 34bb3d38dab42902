"""Plain shared data. No I/O, no sentences, no URLs."""
