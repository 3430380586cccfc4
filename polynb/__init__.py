"""A model checker for the poly language, with a Jupyter workbench."""
