"""Tools and tables, and the project files that hold them."""
