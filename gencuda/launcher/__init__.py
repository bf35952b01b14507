"""`gencuda-launcher`: runs the nvcc compiles of another build tool through the staged pipeline."""
