#pragma once

#include <cstdint>

constexpr uint32_t modulus = 2013265921;

__device__ uint32_t square(uint32_t value);
