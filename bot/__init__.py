"""Unstuck. The public interface is the `unstuck` program; these modules are internal."""
