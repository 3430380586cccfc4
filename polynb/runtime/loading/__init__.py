"""Loads a build, and runs only the bytes that its certificate covers."""
