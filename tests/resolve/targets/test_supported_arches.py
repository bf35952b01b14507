import pytest

from tests import tools
from tests.workspace import KERNEL, MAIN


@pytest.mark.parametrize(
    ("requested", "supported", "code"),
    [
        ("75,80,90", '">=80"', "SASS 80, 90; PTX 90"),
        ("75,80,90", '">=8.0, <sm_90"', "SASS 80; PTX none"),
        ("80,90", "[90a]", "SASS 90a; PTX none"),
        ("80,90", '[">=80", 90a]', "SASS 80, 90a; PTX 90"),
        ("80,90a", '">=90"', "SASS 90a; PTX none"),
        ("80,86,89", "[8.0, 8.9]", "SASS 80, 89; PTX 89"),
        ("90,100a,103,120", "[100f]", "SASS 100a, 103f; PTX none"),
        ("80,90-virtual", "[90a]", "SASS none; PTX 90a"),
        ("75,90,120", '["<80", ">=120"]', "SASS 75, 120; PTX 120"),
    ],
)
def test_it_keeps_the_requested_arches_that_it_can_use(project, requested, supported, code):
    project.manifest(f"sources: a.cu\nsupported_arches: {supported}", "a.cu")
    assert str(project.resolve(arches=requested).sources[0].settings.code) == code


HOPPER = """
    targets:
      app:
        sources: ["*.cu", {files: hopper.cu, supported_arches: [90a]}]
        deps: blackwell
        when: {if: {supported_arches: 90a}, defines: HAS_HOPPER}
      blackwell:
        type: static_library
        sources: more/b.cu
        supported_arches: ">=100"
        public: {defines: HAS_BLACKWELL}
    """


def test_what_has_no_arch_left_is_left_out_and_the_code_is_told(project):
    project.manifest(HOPPER, "main.cu", "hopper.cu", "more/b.cu")

    def built(arches):
        names = [source.path.rpartition("/")[2] for source in project.resolve(arches=arches).sources]
        return names, [flag for flag in project.flags("main.cu", arches=arches) if flag.startswith("-D")]

    assert built("80") == (["main.cu"], [])
    assert built("80,90") == (["main.cu", "hopper.cu"], ["-DHAS_HOPPER"])
    assert built("120") == (["b.cu", "main.cu"], ["-DHAS_BLACKWELL"])
    said = project.configure("--arches", "80,90").err
    assert "note: the group of hopper.cu is built for 90a, and not for 80" in said
    assert "note: 'blackwell' is left out: it cannot be built for 80, 90" in said


def test_arches_stay_as_written_below_it(project):
    project.manifest('supported_arches: ">=80"\nsources: [a.cu, {files: b.cu, arches: 75}]', "a.cu", "b.cu")
    assert [str(source.settings.code.sass[0]) for source in project.resolve(arches="75,80").sources] == ["80", "75"]


@pytest.mark.parametrize(
    ("supported", "said"),
    [
        ("[90a]", "ask for one of the `supported_arches`"),
        ('[">=80", "<100"]', 'write one entry, as in ">=80, <100"'),
        ('">=90a"', "a range cannot start or end at 90a"),
        ("hopper", "'hopper' is not a GPU architecture"),
    ],
)
def test_a_wrong_list_is_refused(project, supported, said):
    assert said in project.manifest(f"sources: a.cu\nsupported_arches: {supported}", "a.cu").refusal("--arches", "80")


def test_a_device_link_takes_a_group_with_fewer_arches(project):
    project.write({"main.cu": KERNEL + MAIN, "hopper.cu": '__global__ void h() { asm("wgmma.fence.sync.aligned;"); }'})
    project.manifest("rdc: true\nptx: none\nsources: [main.cu, {files: hopper.cu, supported_arches: 90a}]")
    project.build("--arches", "80,90")
    for arch, has_it in (("sm_80", False), ("sm_90", True)):
        symbols = tools.output(tools.need("cuobjdump"), "-symbols", "-arch", arch, project / "build/bin/demo")
        assert ("_Z6kernelPi" in symbols, "_Z1hv" in symbols) == (True, has_it)


@pytest.mark.gpu
@pytest.mark.parametrize("rdc", ["false", "true"])
def test_the_other_kernels_run_on_a_gpu_that_a_group_leaves_out(project, gpu, rdc):
    other = 80 if gpu != 80 else 90
    main = """
        int main() {
          int* p;
          cudaMallocManaged(&p, sizeof *p);
          kernel<<<1, 1>>>(p);
          return cudaDeviceSynchronize() != cudaSuccess || *p != 1;
        }
        """
    project.write({"main.cu": KERNEL + main, "other.cu": "__global__ void other() {}"})
    project.manifest(f"rdc: {rdc}\nptx: none\nsources: [main.cu, {{files: other.cu, supported_arches: {other}}}]")
    project.build("--arches", f"{other},{gpu}")
    project.run("build/bin/demo")
