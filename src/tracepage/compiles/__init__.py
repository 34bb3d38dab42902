"""What a compile is, and the questions asked of compiles: one module a question."""
