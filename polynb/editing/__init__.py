"""Reads half-typed text and suggests words, for notebook cells and the language server alike."""
