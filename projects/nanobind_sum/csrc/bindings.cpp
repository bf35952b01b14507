#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "sum.h"

NB_MODULE(_core, m) {
  m.def("gpu_count", &gpu_count);
  m.def("sum_on_gpu", &sum_on_gpu, nanobind::arg("values"));
}
