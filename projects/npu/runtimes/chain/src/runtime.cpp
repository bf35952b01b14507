#include "runtime.h"

void Runtime::submit(Task task) { task.kernel(task.arguments); }
