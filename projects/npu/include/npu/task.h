#pragma once

#include <npu/kernel.h>

// A task may run once every task of a lower stage on its tile has.
struct Task {
  Kernel kernel;
  int stage;
  int64_t arguments[3];
};
