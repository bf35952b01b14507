// Host references and checks that both tests use.
#pragma once

#include <cuda_runtime_api.h>
#include <transport/transport.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define EXPECT_STATUS(call, expected) expect_status((call), (expected), #call, __LINE__)
#define EXPECT_OK(call) EXPECT_STATUS(call, 0)

inline void expect_status(int status, int expected, const char* call, int line) {
  if (status == expected) return;
  std::printf("line %d: %s gave '%s', not '%s'\n", line, call, transport_error_string(status),
              transport_error_string(expected));
  std::exit(EXIT_FAILURE);
}

inline uint32_t value_at(size_t row, size_t column) { return row * 2654435761u + column * 40503u + 1; }

struct Shape {
  size_t rows, columns;

  size_t index(transport_order order, size_t row, size_t column) const {
    return order == TRANSPORT_ROW_MAJOR ? row * columns + column : column * rows + row;
  }
  std::vector<uint32_t> filled(transport_order order) const {
    std::vector<uint32_t> values(rows * columns);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) values[index(order, row, column)] = value_at(row, column);
    }
    return values;
  }
};

// Downloads a matrix in both orders, and expects every stride-th row of a filled one.
inline void expect_matrix(const transport_matrix* matrix, Shape shape, size_t stride, cudaStream_t stream) {
  if (transport_matrix_rows(matrix) != shape.rows || transport_matrix_columns(matrix) != shape.columns) {
    std::printf("the matrix is %zu x %zu, not %zu x %zu\n", transport_matrix_rows(matrix),
                transport_matrix_columns(matrix), shape.rows, shape.columns);
    std::exit(EXIT_FAILURE);
  }
  for (transport_order order : {TRANSPORT_COLUMN_MAJOR, TRANSPORT_ROW_MAJOR}) {
    std::vector<uint32_t> values(shape.rows * shape.columns);
    EXPECT_OK(transport_matrix_download(matrix, order, values.data(), stream));
    for (size_t row = 0; row < shape.rows; ++row) {
      for (size_t column = 0; column < shape.columns; ++column) {
        const uint32_t found = values[shape.index(order, row, column)], expected = value_at(row * stride, column);
        if (found == expected) continue;
        std::printf("%zu x %zu, stride %zu: row %zu, column %zu is %u, not %u\n", shape.rows, shape.columns, stride,
                    row, column, found, expected);
        std::exit(EXIT_FAILURE);
      }
    }
  }
}

inline cudaStream_t make_stream() {
  cudaStream_t stream;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}
