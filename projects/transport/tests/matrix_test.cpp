#include "reference.h"

int main() {
  cudaStream_t stream = make_stream();
  const Shape shapes[] = {{0, 0}, {0, 5}, {5, 0}, {1, 1}, {1, 100}, {100, 1}, {32, 32}, {64, 96}, {33, 65}, {1000, 37}};
  for (Shape shape : shapes) {
    for (transport_order order : {TRANSPORT_COLUMN_MAJOR, TRANSPORT_ROW_MAJOR}) {
      const std::vector<uint32_t> values = shape.filled(order);
      const transport_host_matrix host{values.data(), shape.rows, shape.columns, order};
      transport_matrix *matrix, *collapsed;
      EXPECT_OK(transport_matrix_upload(&host, stream, &matrix));
      expect_matrix(matrix, shape, 1, stream);
      for (size_t stride : {1, 2, 7, 5000}) {
        EXPECT_OK(transport_matrix_collapse(matrix, stride, stream, &collapsed));
        expect_matrix(collapsed, {(shape.rows + stride - 1) / stride, shape.columns}, stride, stream);
        EXPECT_OK(transport_matrix_free(collapsed));
      }
      EXPECT_STATUS(transport_matrix_collapse(matrix, 0, stream, &collapsed), TRANSPORT_BAD_ARGUMENT);
      EXPECT_OK(transport_matrix_free(matrix));
    }
  }

  const uint32_t value = 0;
  const transport_host_matrix overflowing{&value, SIZE_MAX / 2, 3, TRANSPORT_ROW_MAJOR};
  transport_matrix* matrix;
  EXPECT_STATUS(transport_matrix_upload(&overflowing, stream, &matrix), TRANSPORT_BAD_ARGUMENT);
  EXPECT_OK(cudaStreamDestroy(stream));
}
