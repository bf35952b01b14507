#include <field/field.h>

#include <cstdio>

int main() {
  // A generator is no square, so half way round the group it reaches -1.
  uint32_t half_way = field::raise(field::generator, (field::modulus - 1) / 2);
  std::printf("generator^((p-1)/2) + 1 = %u\n", field::add(half_way, 1));
  return field::add(half_way, 1) != 0;
}
