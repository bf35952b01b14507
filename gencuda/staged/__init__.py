"""The staged pipeline: runs the tools of one nvcc command apart, and reuses the result of each."""
