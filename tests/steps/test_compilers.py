"""What steers a compiler or a linker from outside its command."""

import shutil

from tests import tools
from tests.workspace import MAIN


def test_a_wrapper_that_changes_during_the_build_poisons_no_cache(project):
    change = 'case "$*" in *" a.c "*) [ -e once ] && rm once && echo -O1 -DN=2 >flags;; esac'
    wrapper = project.script("../cc", f'{change}; exec gcc "$@" $(cat "{project / "flags"}")')
    project.write({"a.c": "int main() { return N; }", "flags": "-DN=1", "once": ""})
    project.manifest("sources: a.c\npipeline: staged").gencuda("build", env={"CC": wrapper})
    project.run("build/bin/demo", status=2)
    shutil.rmtree(project.write({"flags": "-DN=1"}) / "build")
    project.make()
    project.run("build/bin/demo", status=1)


def test_a_linker_chosen_by_its_folder_counts_and_a_run_path_in_the_shell_does_not(project):
    project.script("tools/ld", f'exec {tools.need("ld")} "$@"')
    project.write({"a.c": MAIN}).manifest("sources: a.c").gencuda("configure", env={"LDFLAGS": "-Btools/"})
    project.make(env={"LD_RUN_PATH": "/elsewhere"})
    assert b"/elsewhere" not in (project / "build/bin/demo").read_bytes()
    project.script("tools/ld", f'exec {tools.need("ld")} "$@" -s')
    assert project.make() == {"demo"}
