"""How a call reaches the system behind a tool."""
