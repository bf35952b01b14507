"""Why a command goes to the real compiler. `gencuda cache stats` shows how often each was the reason."""

PASSED_ON = "passed on: "
"""Before a reason, among the cache's totals."""

NOT_NVCC = "the compiler is not nvcc"
NO_OBJECT = "it compiles no object"
NOT_ONE_SOURCE = "it does not have exactly one CUDA source"
OPTIONS_FILE = "an options file is missing, or holds escapes"
AWKWARD_PATH = "the source or object has an unusual path"
OTHER_FILES = "a flag reads, writes or prints more than a compile does"
REFUSED = "nvcc refuses the command"
TOOLKIT = "the staged pipeline is not verified on this toolkit"
PLAN = "nvcc's plan is not understood"
SYSTEM = "the stages could not write or run"


class PassOnError(Exception):
    """Its text is one of the reasons."""
