"""The dynamic programme that all elastic metrics share, on the CPU."""
