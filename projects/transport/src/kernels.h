#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// `from` is `lines` lines of `length` values; `to` gets `length` lines of `lines` values.
cudaError_t transpose(uint32_t* to, const uint32_t* from, size_t lines, size_t length, cudaStream_t stream);

// Both are column-major: `from` has `rows` rows, and `to` gets the `kept` that are multiples of `stride`.
cudaError_t keep_rows(uint32_t* to, const uint32_t* from, size_t rows, size_t kept, size_t columns, size_t stride,
                      cudaStream_t stream);
