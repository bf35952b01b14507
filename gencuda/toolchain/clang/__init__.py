"""All that is particular to clang as the GPU compiler. The toolkit is still found through its nvcc."""
