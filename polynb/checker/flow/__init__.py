"""Follows the data of sources, in a search apart from each main one."""
