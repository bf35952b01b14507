#pragma once

#include <cstdint>

// Starts out = a * x + y on a stream of the current GPU. Returns null, or what went wrong.
const char* launch_axpy(float a, const float* x, const float* y, float* out, int64_t count, void* stream);
