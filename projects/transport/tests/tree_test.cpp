#include "reference.h"

using Layers = std::vector<std::vector<transport_digest>>;

// Any mixing serves: the library moves digests, and never computes them.
static Layers make_layers(size_t leaves) {
  Layers layers{std::vector<transport_digest>(leaves)};
  for (size_t i = 0; i < leaves * 8; ++i) layers[0][i / 8].words[i % 8] = value_at(i / 8, i % 8);
  for (size_t count = leaves / 2; count; count /= 2) {
    std::vector<transport_digest> above(count);
    for (size_t i = 0; i < count * 8; ++i) {
      const transport_digest* children = &layers.back()[i / 8 * 2];
      above[i / 8].words[i % 8] = value_at(children[0].words[i % 8], children[1].words[i % 8]);
    }
    layers.push_back(above);
  }
  return layers;
}

static void expect_layers(const transport_tree* tree, const Layers& expected, cudaStream_t stream) {
  Layers found;
  std::vector<transport_digest*> pointers;
  for (const auto& layer : expected) pointers.push_back(found.emplace_back(layer.size()).data());
  EXPECT_OK(transport_tree_download(tree, pointers.data(), stream));
  for (size_t layer = 0; layer < expected.size(); ++layer) {
    for (size_t i = 0; i < expected[layer].size() * 8; ++i) {
      if (found[layer][i / 8].words[i % 8] == expected[layer][i / 8].words[i % 8]) continue;
      std::printf("layer %zu: row %zu, column %zu is wrong\n", layer, i / 8, i % 8);
      std::exit(EXIT_FAILURE);
    }
  }
}

int main() {
  cudaStream_t stream = make_stream();
  for (Shape shape : {Shape{1, 9}, Shape{2, 0}, Shape{256, 37}}) {
    const Layers layers = make_layers(shape.rows);
    std::vector<transport_host_layer> host;
    for (const auto& layer : layers) host.push_back({layer.data(), layer.size()});
    const std::vector<uint32_t> values = shape.filled(TRANSPORT_ROW_MAJOR);
    const transport_host_matrix backing{values.data(), shape.rows, shape.columns, TRANSPORT_ROW_MAJOR};
    transport_digest root = layers.back()[0];
    transport_tree* tree;

    for (bool with_backing : {false, true}) {
      EXPECT_OK(transport_tree_upload(host.data(), host.size(), &root, with_backing ? &backing : nullptr, stream, &tree));
      expect_layers(tree, layers, stream);
      EXPECT_STATUS(transport_tree_backing(tree) != nullptr, with_backing);
      if (with_backing) expect_matrix(transport_tree_backing(tree), shape, 1, stream);
      EXPECT_OK(transport_tree_free(tree));
    }
    EXPECT_STATUS(transport_tree_upload(host.data(), host.size() - 1, &root, nullptr, stream, &tree),
                  TRANSPORT_BAD_ARGUMENT);
    root.words[7] ^= 1;
    EXPECT_STATUS(transport_tree_upload(host.data(), host.size(), &root, &backing, stream, &tree), TRANSPORT_WRONG_ROOT);
  }
  EXPECT_OK(cudaStreamDestroy(stream));
}
