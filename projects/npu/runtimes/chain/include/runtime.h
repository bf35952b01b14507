#pragma once

#include <npu/task.h>

// Runs each task as it is submitted.
struct Runtime {
  static constexpr const char* name = "chain";

  void submit(Task task);
  void finish() {}
};
