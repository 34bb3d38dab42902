"""One module a question: from the model to findings and comparisons."""
