__device__ bool is_even(unsigned number);

__device__ unsigned next_number(unsigned number) { return is_even(number) ? number / 2 : 3 * number + 1; }
