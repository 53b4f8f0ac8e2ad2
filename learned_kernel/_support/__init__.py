"""Plumbing that is not the idea: checks, threads, progress bars and HTML."""
