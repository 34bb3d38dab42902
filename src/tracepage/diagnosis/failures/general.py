"""The causes that say only what kind of error was raised. Most other failures refine them."""

GENERAL_ERRORS = ("backend-failed", "error-in-the-program")
