#include "runtime.h"

#include <algorithm>

void Runtime::finish() {
  std::stable_sort(pending.begin(), pending.end(), [](const Task& a, const Task& b) { return a.stage < b.stage; });
  for (Task& task : pending) task.kernel(task.arguments);
  pending.clear();
}
