"""The curators' console: a static page, and the routes that only it uses."""
