#include "matrix.h"

#include <memory>
#include <new>

#include "kernels.h"

namespace {

int make_matrix(size_t rows, size_t columns, std::unique_ptr<transport_matrix>& matrix) {
  if (columns && rows > SIZE_MAX / sizeof(uint32_t) / columns) return TRANSPORT_BAD_ARGUMENT;
  matrix.reset(new (std::nothrow) transport_matrix{rows, columns, {}});
  return matrix ? matrix->values.allocate(matrix->size()) : cudaErrorMemoryAllocation;
}

}  // namespace

const char* transport_error_string(int status) {
  if (status == TRANSPORT_BAD_ARGUMENT) return "bad argument";
  if (status == TRANSPORT_WRONG_ROOT) return "the tree's top digest is not the expected root";
  return cudaGetErrorString(static_cast<cudaError_t>(status));
}

int transport_matrix_upload(const transport_host_matrix* host, transport_stream stream, transport_matrix** result) {
  if (result) *result = nullptr;
  if (!result || !host || (!host->values && host->rows && host->columns)) return TRANSPORT_BAD_ARGUMENT;
  std::unique_ptr<transport_matrix> matrix;
  Buffer<uint32_t> by_rows;
  RETURN_IF_FAILED(make_matrix(host->rows, host->columns, matrix));
  if (host->order == TRANSPORT_ROW_MAJOR) {
    RETURN_IF_FAILED(by_rows.allocate(matrix->size()));
    RETURN_IF_FAILED(copy(by_rows.data(), host->values, matrix->size(), stream));
    RETURN_IF_FAILED(transpose(matrix->values.data(), by_rows.data(), host->rows, host->columns, stream));
  } else {
    RETURN_IF_FAILED(copy(matrix->values.data(), host->values, matrix->size(), stream));
  }
  RETURN_IF_FAILED(cudaStreamSynchronize(stream));
  RETURN_IF_FAILED(by_rows.release());
  *result = matrix.release();
  return 0;
}

int transport_matrix_download(const transport_matrix* matrix, transport_order order, uint32_t* values,
                              transport_stream stream) {
  if (!matrix || (!values && matrix->size())) return TRANSPORT_BAD_ARGUMENT;
  const uint32_t* from = matrix->values.data();
  Buffer<uint32_t> by_rows;
  if (order == TRANSPORT_ROW_MAJOR) {
    RETURN_IF_FAILED(by_rows.allocate(matrix->size()));
    RETURN_IF_FAILED(transpose(by_rows.data(), from, matrix->columns, matrix->rows, stream));
    from = by_rows.data();
  }
  RETURN_IF_FAILED(copy(values, from, matrix->size(), stream));
  RETURN_IF_FAILED(cudaStreamSynchronize(stream));
  return by_rows.release();
}

int transport_matrix_collapse(const transport_matrix* matrix, size_t stride, transport_stream stream,
                              transport_matrix** result) {
  if (result) *result = nullptr;
  if (!result || !matrix || !stride) return TRANSPORT_BAD_ARGUMENT;
  const size_t kept = matrix->rows / stride + (matrix->rows % stride != 0);
  std::unique_ptr<transport_matrix> collapsed;
  RETURN_IF_FAILED(make_matrix(kept, matrix->columns, collapsed));
  RETURN_IF_FAILED(
      keep_rows(collapsed->values.data(), matrix->values.data(), matrix->rows, kept, matrix->columns, stride, stream));
  RETURN_IF_FAILED(cudaStreamSynchronize(stream));
  *result = collapsed.release();
  return 0;
}

size_t transport_matrix_rows(const transport_matrix* matrix) { return matrix->rows; }

size_t transport_matrix_columns(const transport_matrix* matrix) { return matrix->columns; }

int transport_matrix_free(transport_matrix* matrix) {
  std::unique_ptr<transport_matrix> owner(matrix);
  return matrix ? matrix->values.release() : 0;
}
