"""The traced steps: when a framework's profiler runs, and what is saved from it."""
