"""From an analysis to files: words, links, pages and exports. It decides nothing."""
