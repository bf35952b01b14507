#include "driver.h"
#include "step.h"
#include "walk.h"

int main() {
  use_first_gpu();
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUlinkState linker;
  check(cuLinkCreate(2, options, values, &linker), "starting the linker");
  const gencuda_file modules[] = {walk_files[0], step_files[0]};
  for (const gencuda_file& file : modules) {
    void* text = const_cast<unsigned char*>(file.bytes);
    check(cuLinkAddData(linker, CU_JIT_INPUT_PTX, text, file.size + 1, file.name, 0, nullptr, nullptr), file.name, log);
  }
  void* image;
  size_t size;
  check(cuLinkComplete(linker, &image, &size), "linking", log);
  int status = run_image(image);
  check(cuLinkDestroy(linker), "releasing the linker");
  return status;
}
