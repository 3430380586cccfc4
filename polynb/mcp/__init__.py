"""`poly mcp`: the commands, as tools for an agent."""
