"""Bundled studies and the scripts that draw their figures."""
