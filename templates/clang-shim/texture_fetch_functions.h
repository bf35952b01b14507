/* clang's CUDA wrapper includes this header, and a toolkit may lack it. */
