"""Answers as cards and JSON, for both fronts."""
