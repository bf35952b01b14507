// The only source that includes config.h, and so the only one that a new commit rebuilds.
#include <fmt/format.h>

#include <string>

#include "config.h"

#if HAVE_CPU_COUNT
#include <sched.h>
#endif

std::string about() {
  std::string text = fmt::format("total {} ({})", TOTAL_VERSION, TOTAL_COMMIT);
#if HAVE_CPU_COUNT
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) text += fmt::format(", on {} CPUs", CPU_COUNT(&cpus));
#endif
  return text;
}
