"""What a handler may reach, and the transports through which it does."""
