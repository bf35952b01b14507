// Writes a header with a root of unity of order 2^n, for each n up to 20.
#include <field/field.h>

#include <fstream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  out << "#pragma once\n#define ROOTS_MAX_LOG 20\n#define ROOTS_OF_UNITY {";
  for (int log = 0; log <= 20; ++log) out << field::raise(field::generator, (field::modulus - 1) >> log) << "u, ";
  out << "}\n";
  return !out.flush();
}
