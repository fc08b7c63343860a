"""The rules, by subject. Every module here is loaded, so a new rule needs no other change."""
