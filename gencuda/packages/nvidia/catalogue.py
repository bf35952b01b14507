"""What no tool can be asked: which package holds each of NVIDIA's libraries, and what its archive needs."""

from typing import NamedTuple

from gencuda.toolchain.toolkit import Toolkit

ALIASES = {
    "cuda": "driver",
    "cuda_driver": "driver",
    "nvml": "nvidia-ml",
    "nvml_static": "nvidia-ml_static",
    "nvrtc_builtins": "nvrtc-builtins",
    "nvrtc_builtins_static": "nvrtc-builtins_static",
    "cuFile": "cufile",
    "cuFile_static": "cufile_static",
    "nvtx3_interop": "nvtx3interop",
}
"""CMake's names, where they are not the files'."""

_NPP = ("nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu", "nppitc", "npps")


class Component(NamedTuple):
    """Libraries that are installed together."""

    libraries: tuple[str, ...]
    wheel: str
    """Between `nvidia-` and any `-cu12`."""
    package: str
    """In conda-forge and NVIDIA's own repositories, before `-dev`."""
    debian: str = "nvidia-cuda-dev"


_TOOLKIT = (
    Component(("cudart", "cudadevrt"), "cuda-runtime", "cuda-cudart"),
    Component(("cublas", "cublasLt", "nvblas"), "cublas", "libcublas"),
    Component(("cufft", "cufftw"), "cufft", "libcufft"),
    Component(("curand",), "curand", "libcurand"),
    Component(("cusolver", "cusolverMg", "cusolver_lapack", "cusolver_metis"), "cusolver", "libcusolver"),
    Component(("cusparse",), "cusparse", "libcusparse"),
    Component(("nppc", *_NPP), "npp", "libnpp"),
    Component(("nvjpeg",), "nvjpeg", "libnvjpeg"),
    Component(("cufile", "cufile_rdma"), "cufile", "libcufile", "libcufile-dev"),
    Component(("nvrtc", "nvrtc-builtins"), "cuda-nvrtc", "cuda-nvrtc"),
    Component(("nvJitLink",), "nvjitlink", "libnvjitlink"),
    Component(("nvfatbin",), "nvfatbin", "libnvfatbin"),
    Component(("cupti", "nvperf_host", "nvperf_target", "pcsamplingutil"), "cuda-cupti", "cuda-cupti", "libcupti-dev"),
)
_BY_LIBRARY = {name: component for component in _TOOLKIT for name in component.libraries}


class _Offer(NamedTuple):
    """Where a library can be had. A wheel serves any toolkit, and the others only a toolkit of their own kind."""

    wheel: str = ""
    conda: str = ""
    nvidia: str = ""


_OTHERS = {
    "cudnn": _Offer("nvidia-cudnn-cu{major}", "cudnn"),
    "nccl": _Offer("nvidia-nccl-cu{major}", "nccl"),
    "cusparseLt": _Offer("nvidia-cusparselt-cu{major}", "cusparselt"),
    "cudss": _Offer("nvidia-cudss-cu{major}", "libcudss-dev"),
    "nvshmem_host": _Offer("nvidia-nvshmem-cu{major}"),
    "nvtx3interop": _Offer("nvidia-nvtx{suffix}"),
    "nvidia-ml": _Offer("nvidia-nvml-dev{suffix}", "cuda-nvml-dev", "cuda-nvml-dev-{release}"),
}
_MOVED_IN_CUDA_13 = {
    "culibos": (_Offer("", "cuda-cudart-static", "cuda-cudart-dev-{release}"), _Offer("nvidia-cuda-culibos")),
    "nvptxcompiler": (_Offer("", "cuda-nvcc", "cuda-nvcc-{release}"), _Offer("nvidia-nvptxcompiler")),
}

_CUBLAS = "cublasLt_static culibos"
_JIT_LINK = "nvJitLink_static nvptxcompiler_static"
# In link order, with what those need in turn. A bar separates the names that one library has had.
_ARCHIVES_NEED = {
    "cublas_static": _CUBLAS,
    "cufftw_static": "cufft_static culibos",
    "cusparse_static": f"{_JIT_LINK} culibos",
    "cusolver_static": "cusolver_lapack_static|lapack_static cusolver_metis_static|metis_static "
    f"cusparse_static {_JIT_LINK} cublas_static {_CUBLAS}",
    "nvJitLink_static": "nvptxcompiler_static",
    "nvrtc_static": "nvrtc-builtins_static nvptxcompiler_static",
    "cufile_rdma_static": "cufile_static culibos",
    **{f"{name}_static": "nppc_static culibos" for name in _NPP},
    **{f"{name}_static": "culibos" for name in ("cublasLt", "cufft", "cufile", "curand", "nppc", "nvjpeg")},
    "cufft_static_nocallback": "culibos",
}


def needs_of_archive(name: str) -> list[list[str]]:
    return [spellings.split("|") for spellings in _ARCHIVES_NEED.get(name, "").split()]


def names() -> list[str]:
    return [name for name in (*_BY_LIBRARY, *_OTHERS, "driver", "nvml", "nvtx3") if name != "cudart"]


def without_static(name: str) -> str:
    return name.partition("_static")[0]


def is_in_toolkit(name: str) -> bool:
    return without_static(name) in (*_BY_LIBRARY, *_MOVED_IN_CUDA_13)


def wheel_with(file: str, toolkit: Toolkit) -> tuple[str, str] | None:
    """The wheel that holds a shared library, and the library's folder below site-packages."""
    name = file.removeprefix("lib").partition(".so")[0]
    if component := _BY_LIBRARY.get(name):
        if toolkit.major == 12:
            return f"nvidia-{component.wheel}-cu12", f"nvidia/{component.wheel.replace('-', '_')}/lib"
        return f"nvidia-{component.wheel}", f"nvidia/cu{toolkit.major}/lib"
    if name in ("cudnn", "nccl", "cusparseLt"):
        return _OTHERS[name].wheel.format(major=toolkit.major), f"nvidia/{name.lower()}/lib"
    return None


def packages_with(name: str, toolkit: Toolkit) -> str:
    """What to install so that this toolkit finds the library; empty for one that is not known."""
    plain = without_static(name)
    component, is_archive = _BY_LIBRARY.get(plain), plain not in (name, "cudart")
    is_debian = toolkit.root.endswith("/nvidia-cuda-toolkit")
    if component and is_debian:
        runs_with = "" if plain != name else ", with the packages that it depends on"
        return f"install Debian's {component.debian}{runs_with}"
    if component:
        package = component.package
        offer = _Offer(f"nvidia-{component.wheel}{{suffix}}", f"{package}-dev", f"{package}-dev-{{release}}")
        if is_archive:  # The wheels hold none.
            offer = offer._replace(wheel="", conda=f"{package}-static and {package}-dev")
    elif plain in _MOVED_IN_CUDA_13:
        before, since = _MOVED_IN_CUDA_13[plain]
        offer = before if toolkit.major == 12 else since
    elif plain in _OTHERS:
        offer = _OTHERS[plain]
    else:
        return ""

    suffix, release = "-cu12" if toolkit.major == 12 else "", "-".join(toolkit.version.split(".")[:2])
    wheel, conda, nvidia = (text.format(major=toolkit.major, suffix=suffix, release=release) for text in offer)
    ways = []
    if conda and toolkit.conda_environment:
        ways.append(f"install conda-forge's {conda} into {toolkit.conda_environment}")
    elif wheel:
        ways.append(f"install the wheel {wheel} beside gencuda" + (", and NVIDIA's driver" if "nvml" in wheel else ""))
    if nvidia and not (toolkit.conda_environment or toolkit.wheel_folder or is_debian):
        ways.append(f"install NVIDIA's package {nvidia}")
    ways = ways or ["use a toolkit from conda-forge or NVIDIA's installer, which can have it"]
    return "; or ".join([*ways, f"link the shared cuda::{plain}"] if component and is_archive else ways)
