"""One file for each action. Every module here is loaded."""
