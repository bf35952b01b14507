"""What a file's extension says about it."""

HEADER_EXTENSIONS = frozenset(".h .hh .hpp .hxx .h++ .cuh .inc .inl .ipp .tpp .tcc .def".split())  # noqa: SIM905
LANGUAGE_BY_EXTENSION = {
    ".cu": "cuda",
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C"), "cxx"),
    ".c": "c",
    **dict.fromkeys((".s", ".S"), "asm"),
    ".asm": "nasm",
}
