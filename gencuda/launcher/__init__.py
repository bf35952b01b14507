"""`gencuda-launcher`: runs another build tool's nvcc compiles through the staged pipeline. It imports little."""
