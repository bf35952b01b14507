// 86 and 89 see the same text, which is not that of 80; 100 and 120 differ too.
__global__ void branches(int* value) {
#if __CUDA_ARCH__ == 800
  *value = 80;
#elif __CUDA_ARCH__ < 1200
  *value = 86;
#else
  *value = 120;
#endif
}
