"""The ways in: the command, the servers, tools for agents and the remote client."""
