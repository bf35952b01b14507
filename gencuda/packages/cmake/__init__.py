"""CMake packages. Their files are programs, so CMake itself is asked what using them takes."""
