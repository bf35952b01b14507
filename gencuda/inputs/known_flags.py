"""The flags whose whole effect gencuda knows. Only a command that has no other is cached, or run in stages.

A flag is listed if it reads no file that a depfile leaves out, writes no second output, and never reads the time.
The patterns are compiled on first use, since a build of cache hits may need none of them.
"""

import re
from collections.abc import Iterable

_F_FLAGS = """
    PIC pic PIE pie plt semantic-interposition common gnu-unique weak visibility visibility-inlines-hidden tls-model
    exceptions non-call-exceptions rtti threadsafe-statics unwind-tables asynchronous-unwind-tables use-cxa-atexit
    omit-frame-pointer optimize-sibling-calls stack-protector stack-protector-strong stack-protector-all
    stack-clash-protection cf-protection function-sections data-sections merge-constants merge-all-constants ident
    strict-aliasing strict-overflow strict-enums wrapv trapv delete-null-pointer-checks lifetime-dse
    trivial-auto-var-init fast-math math-errno finite-math-only unsafe-math-optimizations associative-math
    reciprocal-math signed-zeros trapping-math rounding-math signaling-nans fp-contract excess-precision
    cx-limited-range inline inline-functions inline-limit unroll-loops unroll-all-loops peel-loops tree-vectorize
    tree-loop-vectorize tree-slp-vectorize vectorize slp-vectorize vect-cost-model align-functions align-loops
    devirtualize ipa-icf gcse builtin freestanding permissive concepts coroutines char8_t ms-extensions gnu-keywords
    operator-names access-control signed-char unsigned-char short-enums short-wchar pack-struct sized-deallocation
    aligned-new elide-constructors abi-version template-depth template-backtrace-limit constexpr-depth constexpr-steps
    constexpr-ops-limit constexpr-loop-limit bracket-depth openmp openmp-simd lto fat-lto-objects use-ld random-seed
    lax-vector-conversions sanitize sanitize-recover sanitize-address-use-after-scope file-prefix-map debug-prefix-map
    macro-prefix-map diagnostics-color color-diagnostics diagnostics-show-option message-length max-errors error-limit
    var-tracking var-tracking-assignments gpu-rdc gpu-flush-denormals-to-zero gpu-approx-transcendentals cuda-short-ptr
"""
_HOST = (
    r"[^-@].*|-[DUIO].*|-W(?![ap],).*|-Wp,-[DU][^,]*|-Wa,(--noexecstack|-m[\w=-]+)|-(isystem|iquote|idirafter).+"
    r"|-(c|E|w|MD|pipe|pthread|ansi|pedantic|pedantic-errors|undef|nostdinc|nostdinc\+\+|rdynamic|shared|static)"
    r"|(-std|-stdlib|--sysroot|--target|--gcc-toolchain|--gcc-install-dir|--param)=.*|-[lL].+|-m(?!llvm)[\w.+=,-]+"
    r"|-g([0-3]|gdb[0-3]?|dwarf(-\d)?|z(=\w+)?|line-(tables|directives)-only|(no-)?column-info)?"
    rf"|-f(no-)?({'|'.join(_F_FLAGS.split())}|builtin-\w+)(=.*)?"
    # These are clang's own, for CUDA.
    r"|--(no-default-config|cuda-noopt-device-debug|no-offload-new-driver)|-Xarch_\w+"
    r"|(--cuda-path|--offload-arch|--cuda-feature|--cuda-include-ptx|-cuid)=.*"
)
_HOST_WITH_A_VALUE = r"-([DUIoxz]|MF|isystem|iquote|idirafter|include|imacros|isysroot|-param|Xlinker)"

_PTXAS = (
    r"[\w.]+|-O\d|--?(v|w|g|c|verbose|Werror|warning-as-error|disable-warnings|warn-[\w-]+|suppress-[\w-]+|opt-level"
    r"|maxrregcount|maxntid|minnctapersm|dlcm|dscm|flcm|fscm|def-(load|store)-cache|fmad|allow-expensive-optimizations"
    r"|register-usage-level|lineinfo|generate-line-info|split-compile|override-directive-values)(=[\w.]+)?"
)
_FORWARDED = {
    **dict.fromkeys(("-Xptxas", "--ptxas-options", "-Xcuda-ptxas"), _PTXAS),
    **dict.fromkeys(("-Xfatbin", "--fatbin-options", "-Xcuda-fatbinary"), r"--?compress[\w=-]*"),
    "-Xcudafe": r"\w+|--(diag_\w+|display_error_number|promote_warnings|no_warnings)(=\w+)?",
    "-Xcicc": r"-O\d",
    "-Xclang": r"-fgpu-default-stream=.*",
    "-mllvm": r"-nv(vm|ptx)-[\w=-]+",
}
_NVCC_NAMES = """
    compile dc device-c dw device-w rdc relocatable-device-code dlto dlink-time-opt gen-opt-lto x m64 machine std
    optimize gencode generate-code arch gpu-architecture code gpu-code ccbin compiler-bindir allow-unsupported-compiler
    define-macro undefine-macro include-path system-include pre-include objdir-as-tempdir objtemp frandom-seed
    debug G device-debug lineinfo generate-line-info dopt split-compile Ofc Ofast-compile maxrregcount restrict
    use_fast_math ftz prec-div prec-sqrt fmad extra-device-vectorization default-stream cudart cudadevrt
    expt-relaxed-constexpr expt-extended-lambda extended-lambda no-compress compress-mode noeh no-exceptions
    disable-warnings Werror Wreorder Wno-deprecated-gpu-targets Wno-deprecated-declarations Wext-lambda-captures-this
    diag-suppress diag-warn diag-error display-error-number err-no res-usage resource-usage ftemplate-depth
    forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts ftemplate-backtrace-limit
    static-global-template-stub device-entity-has-hidden-visibility keep-device-functions threads t
"""
_NVCC = rf"--?({'|'.join(_NVCC_NAMES.split())})(=.*)?|-t\d+"
_FOR_OTHER_TOOLS = ("-Xcompiler", "--compiler-options", "-Xlinker", "--linker-options", "-Xnvlink", "--nvlink-options")
"""A compile does not link, and the host's flags are judged in the commands that nvcc gives it."""


def unknown_flag(arguments: Iterable[str], *, of_nvcc: bool = False) -> str:
    """Returns the first argument whose effect is not fully known, or an empty string."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in _FORWARDED or (of_nvcc and name in _FOR_OTHER_TOOLS):
            parts = filter(None, re.split(r"""[\s,"'\\]""", value if equals else next(words, "")))
            if unknown := [part for part in parts if name in _FORWARDED and not re.fullmatch(_FORWARDED[name], part)]:
                return f"{name} {unknown[0]}"
        elif re.fullmatch(_HOST_WITH_A_VALUE, word):
            if (value := next(words, "")).startswith("assembler"):
                return f"{word} {value}"
        elif not re.fullmatch(_HOST, word) and not (of_nvcc and re.fullmatch(_NVCC, word)):
            return word
    return ""


def names_its_folder(arguments: Iterable[str]) -> bool:
    """Tells whether a host compiler would record the folder that it runs in, perhaps in compressed form."""
    return any(word.startswith(("-g", "-flto")) and word not in ("-g0", "-gencode") for word in arguments)
