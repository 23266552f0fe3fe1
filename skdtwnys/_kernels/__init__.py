"""numba code only: arrays in, arrays out, no validation."""
