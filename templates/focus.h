// Ends the program when it launches a kernel that a focused build left out.
//
// It stands between the program and each function of the CUDA runtime that takes a kernel. A focused source includes
// it with GENCUDA_LEFT_OUT defined, and its calls are renamed. For all other sources it is compiled alone, and the
// linker's --wrap leads their calls here. It includes no header, since a source's host code is already preprocessed.
#pragma GCC system_header

#ifdef GENCUDA_LEFT_OUT
#define GENCUDA_PRAGMA(text) _Pragma(#text)
#define GENCUDA_RENAME(name, own) GENCUDA_PRAGMA(redefine_extname name own)
#define GENCUDA_NAMES(name) GENCUDA_RENAME(name, gencuda_checked_##name)
#define GENCUDA_CHECKED(name) "gencuda_checked_" #name
#define GENCUDA_REAL(name) #name
#else
#define GENCUDA_NAMES(name)
#define GENCUDA_CHECKED(name) "__wrap_" #name
#define GENCUDA_REAL(name) "__real_" #name
#endif

#pragma GCC visibility push(hidden)
namespace gencuda_focus {

struct Kernel { const char* symbol; const char* message; const void* function; Kernel* next; };
struct Size { unsigned x, y, z; };
typedef void* Any;
typedef __SIZE_TYPE__ Bytes;
// A cudaGraphNodeParams, which is a kernel's if its type is 0.
struct Node { int type, reserved[3]; Any function; };

#pragma GCC visibility push(default)
// A program and its libraries share this list, since one may launch another's kernel by its address.
__attribute__((weak)) Kernel* left_out;
__attribute__((weak)) int runtime_version(int*) __asm__("cudaRuntimeGetVersion");
int flush(Any) __asm__("fflush");
long put(int, const char*, Bytes) __asm__("write");
#pragma GCC visibility pop

inline void check(const void* function) {
  for (Kernel* kernel = left_out; kernel; kernel = kernel->next) {
    if (kernel->function == function) {
      flush(0);
      put(2, kernel->message, __builtin_strlen(kernel->message));
      __builtin_abort();
    }
  }
}

inline Any kernel_of(Any node) { return node && ((Node*)node)->type == 0 ? ((Node*)node)->function : 0; }

inline bool is_cuda_12() {
  int version = 0;
  runtime_version(&version);
  return version < 13000;
}

// The real function is weak, because no toolkit has them all.
#define GENCUDA_CHECK(name, kernel, parameters, arguments) \
  GENCUDA_NAMES(name) \
  __attribute__((weak, visibility("default"))) int real_##name parameters __asm__(GENCUDA_REAL(name)); \
  __attribute__((weak, used)) int checked_##name parameters __asm__(GENCUDA_CHECKED(name)); \
  int checked_##name parameters { check(kernel); return real_##name arguments; }
#define GENCUDA_LAUNCH(name) \
  GENCUDA_CHECK(name, a, (Any a, Size b, Size c, Any d, Bytes e, Any f), (a, b, c, d, e, f))
// A graph node's parameters begin with its kernel.
#define GENCUDA_FIRST(parameters) (parameters ? *(Any*)parameters : 0)

GENCUDA_LAUNCH(cudaLaunchKernel)
GENCUDA_LAUNCH(cudaLaunchKernel_ptsz)
GENCUDA_LAUNCH(cudaLaunchCooperativeKernel)
GENCUDA_LAUNCH(cudaLaunchCooperativeKernel_ptsz)
GENCUDA_CHECK(cudaLaunchKernelExC, b, (Any a, Any b, Any c), (a, b, c))
GENCUDA_CHECK(cudaLaunchKernelExC_ptsz, b, (Any a, Any b, Any c), (a, b, c))
GENCUDA_CHECK(__cudaGetKernel, b, (Any a, Any b), (a, b))
GENCUDA_CHECK(cudaGetKernel, b, (Any a, Any b), (a, b))
GENCUDA_CHECK(cudaGetFuncBySymbol, b, (Any a, Any b), (a, b))
GENCUDA_CHECK(cudaGraphAddKernelNode, GENCUDA_FIRST(e), (Any a, Any b, Any c, Bytes d, Any e), (a, b, c, d, e))
GENCUDA_CHECK(cudaGraphKernelNodeSetParams, GENCUDA_FIRST(b), (Any a, Any b), (a, b))
GENCUDA_CHECK(cudaGraphExecKernelNodeSetParams, GENCUDA_FIRST(c), (Any a, Any b, Any c), (a, b, c))
GENCUDA_CHECK(cudaGraphNodeSetParams, kernel_of(b), (Any a, Any b), (a, b))
GENCUDA_CHECK(cudaGraphExecNodeSetParams, kernel_of(c), (Any a, Any b, Any c), (a, b, c))
// CUDA 13 gave the plain name to the form with six parameters. Before, it had five.
GENCUDA_CHECK(cudaGraphAddNode, kernel_of(is_cuda_12() ? e : f),
              (Any a, Any b, Any c, Any d, Any e, Any f), (a, b, c, d, e, f))
GENCUDA_CHECK(cudaGraphAddNode_v2, kernel_of(f), (Any a, Any b, Any c, Any d, Any e, Any f), (a, b, c, d, e, f))

#ifdef GENCUDA_LEFT_OUT
static Kernel own[] = {GENCUDA_LEFT_OUT};

// The source's stubs call this as they register each kernel. A symbol in the list follows a mark and a colon.
static void note(const void* function, const char* symbol) {
  for (Kernel* kernel = own; kernel < own + sizeof own / sizeof *own; ++kernel) {
    if (!kernel->function && !__builtin_strcmp(__builtin_strchr(kernel->symbol, ':') + 1, symbol)) {
      kernel->function = function;
      kernel->next = left_out;
      left_out = kernel;
    }
  }
}

// The list may outlive this library.
__attribute__((destructor)) static void forget() {
  for (Kernel* kernel = own; kernel < own + sizeof own / sizeof *own; ++kernel) {
    Kernel** link = &left_out;
    while (*link && *link != kernel) link = &(*link)->next;
    if (*link) *link = kernel->next;
  }
}
#endif

}  // namespace gencuda_focus
#pragma GCC visibility pop
