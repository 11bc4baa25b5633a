"""The study engine. It knows no statistics."""
