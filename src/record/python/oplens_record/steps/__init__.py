"""Finds where steps begin and end, in each kind of loop."""
