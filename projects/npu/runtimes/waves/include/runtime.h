#pragma once

#include <npu/task.h>

#include <vector>

// Collects the tasks, then runs them a stage at a time.
struct Runtime {
  static constexpr const char* name = "waves";
  std::vector<Task> pending;

  void submit(Task task) { pending.push_back(task); }
  void finish();
};
