"""Checks of several instances together: configurations, and parents with their attached children."""
