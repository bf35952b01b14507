// Evaluates the polynomial in a file on the GPU, and checks every value on the host.
#include <field/field.h>
#include <prover/prover.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::printf("usage: prove FILE, with coefficients modulo %u\n", prover_modulus());
    return 2;
  }
  std::ifstream file(argv[1]);
  const std::vector<uint32_t> coefficients(std::istream_iterator<uint32_t>(file), {});
  if (coefficients.empty()) {
    std::fprintf(stderr, "prove: no coefficients in %s\n", argv[1]);
    return 2;
  }

  const uint32_t log_size = 10;
  std::vector<uint32_t> values(1 << log_size);
  if (int status = prover_evaluate(coefficients.data(), coefficients.size(), log_size, values.data())) {
    std::fprintf(stderr, "prove: CUDA error %d\n", status);
    return 1;
  }
  const uint32_t root = field::raise(field::generator, (field::modulus - 1) >> log_size);
  for (uint32_t index = 0; index < values.size(); ++index) {
    uint32_t expected = 0;
    for (uint32_t power = 0; power < coefficients.size(); ++power) {
      expected = field::add(expected, field::multiply(coefficients[power], field::raise(root, index * power)));
    }
    if (values[index] != expected) {
      std::fprintf(stderr, "prove: value %u is %u, not %u\n", index, values[index], expected);
      return 1;
    }
  }
  std::printf("prove: %zu values are right\n", values.size());
}
