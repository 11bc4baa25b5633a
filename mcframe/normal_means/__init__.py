"""Models, methods and metrics for studies of sparse normal means."""
