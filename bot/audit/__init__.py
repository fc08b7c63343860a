"""The hash-chained log and its verification."""
