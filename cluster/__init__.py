"""Bundled cluster profiles."""
