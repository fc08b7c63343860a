"""The grammar, the gate and one handler per verb."""
