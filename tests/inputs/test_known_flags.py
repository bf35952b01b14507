import pytest

from gencuda.inputs.known_flags import unknown_flag


@pytest.mark.parametrize(
    "flags",
    [
        "-O3 -g -Wall -Werror=format -fPIC -fno-exceptions -march=native -isystem -odd -DA=-fplugin -std=c++20",
        "-Wp,-D_FORTIFY_SOURCE=2 -Wa,--noexecstack -fsanitize=address -ffile-prefix-map=/a=b -x c++ -MD -MF a.d",
    ],
)
def test_everyday_flags_are_known(flags):
    assert unknown_flag(flags.split()) == ""


@pytest.mark.parametrize(
    "flag",
    [
        *("--coverage", "-fprofile-use", "-gsplit-dwarf", "-fplugin=x.so", "@more", "-B/tools", "-specs=x", "-MMD"),
        *("-fsanitize-ignorelist=x", "-Wa,-al=x", "-Wp,-MD,x", "-fthe-flag-of-a-later-gcc", "-Xclang -load"),
        *("-x assembler", "-mllvm -pgo-test-profile-file=x", "-Xassembler"),
    ],
)
def test_any_other_is_not(flag):
    assert unknown_flag(["-O2", *flag.split(), "-c", "a.c"]) == flag


@pytest.mark.parametrize(
    ("flags", "unknown"),
    [
        ("--use_fast_math -lineinfo --ptxas-options=-v,-O3 -Xcudafe --diag_suppress=177 -Xcompiler -x -t4", ""),
        ("-Xfatbin -compress-all --expt-relaxed-constexpr -gencode arch=compute_80,code=sm_80 -fPIC", ""),
        ("--keep", "--keep"),
        ("-Xptxas=--options-file=more", "-Xptxas --options-file=more"),
        ("-Xcudafe --error_output=notes.txt", "-Xcudafe --error_output=notes.txt"),
    ],
)
def test_nvccs_own(flags, unknown):
    assert unknown_flag(flags.split(), of_nvcc=True) == unknown
