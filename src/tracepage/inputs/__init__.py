"""From the paths that a person names to plain files that the readers can take."""
