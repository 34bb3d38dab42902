"""What torch says in the same words in its log and on the console. It is no format of its own."""
