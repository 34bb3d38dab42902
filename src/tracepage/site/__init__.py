"""From the model and its findings to pages, through `templates/` and `static/`."""
