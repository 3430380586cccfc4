"""Pure functions from reports and state spaces to view data, text, JSON, HTML, DOT and SVG.

Import the module that you need: the text report must not wait for Graphviz.
"""
