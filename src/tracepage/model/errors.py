class TracepageError(Exception):
    """Input or output that cannot be used. The message names the cause, for the person who ran the command."""
