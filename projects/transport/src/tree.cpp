#include <cstring>
#include <memory>
#include <new>

#include "matrix.h"

struct transport_tree {
  size_t leaves = 0;
  transport_digest root{};
  Buffer<transport_digest> digests;  // The layers end to end, leaves first.
  std::unique_ptr<transport_matrix> backing;
};

namespace {

bool halves_down_to_one(const transport_host_layer* layers, size_t count) {
  if (!layers || !count || count > 48) return false;
  for (size_t i = 0; i < count; ++i) {
    if (!layers[i].digests || layers[i].count != size_t{1} << (count - 1 - i)) return false;
  }
  return true;
}

int check_root(const transport_tree& tree, const transport_digest& top) {
  return std::memcmp(&tree.root, &top, sizeof top) ? TRANSPORT_WRONG_ROOT : 0;
}

}  // namespace

int transport_tree_upload(const transport_host_layer* layers, size_t layer_count, const transport_digest* root,
                          const transport_host_matrix* backing, transport_stream stream, transport_tree** result) {
  if (result) *result = nullptr;
  if (!result || !root || !halves_down_to_one(layers, layer_count)) return TRANSPORT_BAD_ARGUMENT;
  std::unique_ptr<transport_tree> tree(new (std::nothrow) transport_tree{layers[0].count, *root, {}, {}});
  if (!tree) return cudaErrorMemoryAllocation;
  RETURN_IF_FAILED(tree->digests.allocate(2 * tree->leaves - 1));
  transport_digest* next = tree->digests.data();
  for (size_t i = 0; i < layer_count; next += layers[i++].count) {
    RETURN_IF_FAILED(copy(next, layers[i].digests, layers[i].count, stream));
  }
  transport_digest top;
  RETURN_IF_FAILED(copy(&top, next - 1, 1, stream));
  RETURN_IF_FAILED(cudaStreamSynchronize(stream));
  RETURN_IF_FAILED(check_root(*tree, top));
  if (backing) {
    transport_matrix* matrix;
    RETURN_IF_FAILED(transport_matrix_upload(backing, stream, &matrix));
    tree->backing.reset(matrix);
  }
  *result = tree.release();
  return 0;
}

int transport_tree_download(const transport_tree* tree, transport_digest* const* layers, transport_stream stream) {
  if (!tree || !layers) return TRANSPORT_BAD_ARGUMENT;
  const transport_digest* next = tree->digests.data();
  for (size_t count = tree->leaves; count; next += count, count /= 2, ++layers) {
    if (!*layers) return TRANSPORT_BAD_ARGUMENT;
    RETURN_IF_FAILED(copy(*layers, next, count, stream));
  }
  RETURN_IF_FAILED(cudaStreamSynchronize(stream));
  return check_root(*tree, *layers[-1]);
}

const transport_matrix* transport_tree_backing(const transport_tree* tree) { return tree->backing.get(); }

int transport_tree_free(transport_tree* tree) {
  std::unique_ptr<transport_tree> owner(tree);
  if (!tree) return 0;
  RETURN_IF_FAILED(transport_matrix_free(tree->backing.release()));
  return tree->digests.release();
}
