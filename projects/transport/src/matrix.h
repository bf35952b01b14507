#pragma once

#include <transport/transport.h>

#include "buffer.h"

struct transport_matrix {
  size_t rows = 0, columns = 0;
  Buffer<uint32_t> values;

  size_t size() const { return rows * columns; }
};
