#pragma once

#include <vector>

int gpu_count();

// Adds the values on the GPU. Throws std::runtime_error if CUDA reports an error.
long long sum_on_gpu(const std::vector<int>& values);
