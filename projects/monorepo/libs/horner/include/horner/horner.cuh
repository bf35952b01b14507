#pragma once

#include <field/field.h>

// The polynomial with these coefficients, lowest first, at `point`.
__device__ uint32_t horner(const uint32_t* coefficients, uint32_t count, uint32_t point);
