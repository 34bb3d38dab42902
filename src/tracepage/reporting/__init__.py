"""From an analysis to files: words, links, pages and data files. It decides nothing."""
