#include "collatz.h"
#include "driver.h"

int main() {
  use_first_gpu();
  return run_image(collatz_fatbin);
}
