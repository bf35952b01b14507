#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

uint32_t prover_modulus(void);

// Evaluates a polynomial at the 2^log_size roots of unity, for log_size up to 20. Returns 0 or a cudaError_t.
int prover_evaluate(const uint32_t* coefficients, uint32_t count, uint32_t log_size, uint32_t* values);

#ifdef __cplusplus
}
#endif
