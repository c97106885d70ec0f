"""Other formats, read as tools and synonyms and merged into a project."""
