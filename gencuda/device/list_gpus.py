"""Prints the driver's CUDA version, then each GPU's compute capability and name; nothing if there is no driver."""

import ctypes

_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


def main() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return
    version, count, device, major, minor = (ctypes.c_int() for _ in range(5))
    if driver.cuDriverGetVersion(ctypes.byref(version)):
        return
    print(f"{version.value // 1000}.{version.value % 1000 // 10}")
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return
    name = ctypes.create_string_buffer(256)
    for index in range(count.value):
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
        driver.cuDeviceGetName(name, len(name), device)
        print(major.value * 10 + minor.value, name.value.decode(errors="replace"))


if __name__ == "__main__":
    main()
