#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include "axpy.h"

// Weak, since a torch without CUDA lacks it, and the module must load there too.
extern "C" __attribute__((weak, visibility("default"))) AOTITorchError aoti_torch_get_current_cuda_stream(int32_t, void**);

namespace {

using torch::stable::Tensor;

void check(const Tensor& x, const Tensor& y) {
  for (const Tensor* tensor : {&x, &y}) {
    STD_TORCH_CHECK(tensor->scalar_type() == torch::headeronly::ScalarType::Float, "axpy takes float32 tensors");
    STD_TORCH_CHECK(tensor->is_contiguous(), "axpy takes contiguous tensors");
  }
  STD_TORCH_CHECK(x.sizes().equals(y.sizes()), "x and y differ in shape");
  STD_TORCH_CHECK(x.get_device() == y.get_device(), "x and y are on different devices");
}

Tensor axpy_cpu(double a, Tensor x, Tensor y) {
  check(x, y);
  Tensor out = torch::stable::empty_like(x);
  const float *xs = x.const_data_ptr<float>(), *ys = y.const_data_ptr<float>();
  float* outs = out.mutable_data_ptr<float>();
  for (int64_t i = 0, count = x.numel(); i < count; ++i) outs[i] = static_cast<float>(a) * xs[i] + ys[i];
  return out;
}

Tensor axpy_cuda(double a, Tensor x, Tensor y) {
  check(x, y);
  torch::stable::accelerator::DeviceGuard guard(x.get_device_index());
  Tensor out = torch::stable::empty_like(x);
  void* stream = nullptr;
  STD_TORCH_CHECK(aoti_torch_get_current_cuda_stream, "this was built against a torch without CUDA; build it again");
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  const char* error = launch_axpy(static_cast<float>(a), x.const_data_ptr<float>(), y.const_data_ptr<float>(),
                                  out.mutable_data_ptr<float>(), x.numel(), stream);
  STD_TORCH_CHECK(!error, "axpy failed: ", error);
  return out;
}

}  // namespace

STABLE_TORCH_LIBRARY(torch_axpy, m) { m.def("axpy(float a, Tensor x, Tensor y) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(torch_axpy, CPU, m) { m.impl("axpy", TORCH_BOX(&axpy_cpu)); }
STABLE_TORCH_LIBRARY_IMPL(torch_axpy, CUDA, m) { m.impl("axpy", TORCH_BOX(&axpy_cuda)); }
