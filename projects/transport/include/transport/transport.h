// Moves a prover's matrices and Merkle trees between the host and the GPU.
//
// Work runs on the caller's stream, and is complete when a function returns. Each function returns 0, a
// cudaError_t, or one of the negative codes below. On failure nothing is left allocated, and *result is NULL.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TRANSPORT_BAD_ARGUMENT = -1, TRANSPORT_WRONG_ROOT = -2 };

typedef struct CUstream_st* transport_stream;  // A cudaStream_t.
typedef enum { TRANSPORT_COLUMN_MAJOR, TRANSPORT_ROW_MAJOR } transport_order;

typedef struct {
  const uint32_t* values;
  size_t rows, columns;
  transport_order order;
} transport_host_matrix;

typedef struct {
  uint32_t words[8];
} transport_digest;

typedef struct {
  const transport_digest* digests;
  size_t count;
} transport_host_layer;

typedef struct transport_matrix transport_matrix;  // Column-major, in device memory that it owns.
typedef struct transport_tree transport_tree;

const char* transport_error_string(int status);

int transport_matrix_upload(const transport_host_matrix* host, transport_stream stream, transport_matrix** result);
int transport_matrix_download(const transport_matrix* matrix, transport_order order, uint32_t* values,
                              transport_stream stream);
// Keeps rows 0, stride, 2 * stride and so on.
int transport_matrix_collapse(const transport_matrix* matrix, size_t stride, transport_stream stream,
                              transport_matrix** result);
size_t transport_matrix_rows(const transport_matrix* matrix);
size_t transport_matrix_columns(const transport_matrix* matrix);
int transport_matrix_free(transport_matrix* matrix);

// Layers go from the leaves up, each half the one before, ending in one digest. That digest is read back from
// the device and must equal `root`. `backing` may be NULL.
int transport_tree_upload(const transport_host_layer* layers, size_t layer_count, const transport_digest* root,
                          const transport_host_matrix* backing, transport_stream stream, transport_tree** result);
// Fills one array for each layer, and checks that the last still holds the root.
int transport_tree_download(const transport_tree* tree, transport_digest* const* layers, transport_stream stream);
// Owned by the tree; NULL if it was uploaded without one.
const transport_matrix* transport_tree_backing(const transport_tree* tree);
int transport_tree_free(transport_tree* tree);

#ifdef __cplusplus
}
#endif
