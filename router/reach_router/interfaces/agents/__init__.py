"""The few tools that put the whole catalogue before an agent, whatever carries them."""
