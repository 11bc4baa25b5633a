"""Summaries, comparisons, tables, plots and reports of stored studies."""
