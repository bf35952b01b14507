// clang's CUDA wrapper includes this header, and a toolkit may lack it.
#if __has_include_next(<texture_fetch_functions.h>)
#include_next <texture_fetch_functions.h>
#endif
