"""A random project, the random changes that people make to one, and what its products must then hold."""

import copy
import json
import os
import random
import re
import shutil
import time

HEADERS = ("a.h", "b.h", "c.h")
ROOTS = ("first", "../outside/linked", "second", "../outside/last")
"""The second is reached through a link, and the second and the last lie outside the project."""
LONG_AGO = 1e9
UNREPORTED = r"""
#include "made.h"
#include "one/twin.hpp"
#include "two/twin.hpp"
#define NAME "asked.hpp"
#if __has_include(NAME)
#define ASKED 1
#else
#define ASKED 0
#endif
#ifndef TWIN
#define TWIN 0
#endif
#if __has_include("mine.hpp")
#include "mine.hpp"
#else
#define MINE 0
#endif
#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)
char mark[] = "mark:" TEXT(IMPORTED LISTED ASKED TWIN MINE WRAPPED);
asm(".pushsection .data; .incbin \"odd/blob\"; .popsection");
int main(void) { return 0; }
"""
"""The program `odd` is made from all the kinds of input that no compiler lists."""
GENERATOR = """
import subprocess, sys, imported
listed = subprocess.check_output(["cat", "odd/listed"], text=True)
open(sys.argv[1], "w").write(f"#define IMPORTED {imported.VALUE}\\n#define LISTED {listed}\\n")
open(sys.argv[2], "w").write("made.h: odd/listed")
"""


class Model:
    """Every source holds a mark: a string made of its own number, the defines and the headers that it includes."""

    def __init__(self, project, seed, extension, pipeline):
        self.project = project
        self.random = random.Random(seed)
        self.extension = extension
        self.pinned_pipeline = pipeline
        self.counter = 0
        self.flags = {"--profile": "release", "-D": "n=0"}
        self.root = {
            "name": "model",
            "subprojects": ["libs/*"],
            "options": {"n": 0},
            "arches": ["80"],
            "pipeline": pipeline or "nvcc",
            "include_roots": list(ROOTS),
            "defines": {"N": "$(n)", "M": 0},
        }
        self.libraries = {}
        project.write({f"../outside/last/{name}": self.header_text(name) for name in HEADERS})
        project.write({f"{folder}/.keep": "" for folder in ("first", "second", "../outside/one", "../outside/two")})
        project.write({"../outside/early/.keep": "", "../outside/late/.keep": ""})
        project.write({"src/main.c": "extern char vendor[]; int main(void) { return !vendor[0]; }"})
        (project / "../outside/linked").symlink_to("one")
        self.put_archive("late")
        project.write({"odd/odd.c": UNREPORTED, "odd/make.py": GENERATOR, "odd/one/twin.hpp": "#pragma once\n"})
        self.odd = {}
        for change in (self.edit_an_imported_module, self.edit_a_listed_file, self.edit_an_assembled_file):
            change()
        self.toggle_a_twin()
        self.steer_the_wrapper()
        self.add_source()
        self.add_subproject()
        self.save()

    def number(self):
        self.counter += 1
        return self.counter

    def header_text(self, name):
        return f"#define {name[0].upper()} {self.number():06}\n"

    def source_text(self, extension):
        used, number = self.random.sample(HEADERS, self.random.randint(0, 2)), self.number()
        lines = [f'#include "{name}"' if self.random.random() < 0.7 else f"#include <{name}>" for name in used]
        lines += ['#if __has_include("optional.hpp")', "#define O 1", "#else", "#define O 0", "#endif"]
        lines += ["#define QUOTED(x) #x", "#define TEXT(x) QUOTED(x)"]
        parts = " ".join([str(number), "N", "M", "O", *(name[0].upper() for name in used)])
        lines.append(f'char mark_{number}[] = "mark:" TEXT({parts});')
        if extension == ".cu":
            # Only a device pass reads this one.
            lines += ["#ifdef __CUDA_ARCH__", "#undef C", "# include <c.h>", "#endif"]
            lines.append(f"__global__ void d{number}(char* p) {{ *p = TEXT(C)[*p]; }}")
            arch_list = "int arches[] = {__CUDA_ARCH_LIST__};"
            lines.append(
                f"__global__ void k{number}(int* p) {{ {arch_list} *p = sizeof TEXT({parts}) + sizeof arches; }}"
            )
        return "\n".join(lines) + "\n"

    def expected_marks(self):
        """Worked out without a compiler."""
        mine = self.project / "build/mine/mine.hpp"
        odd = self.odd | {"asked": int((self.project / "odd/asked.hpp").exists())}
        odd["mine"] = mine.read_text().split()[2] if mine.exists() else 0
        marks = {self.archive_mark(), "{blob}".format(**odd)}
        marks.add("{imported} {listed} {asked} {twin} {mine} {wrapped}".format(**odd))
        for source in self.files("s*.c*") + self.files("base.c"):
            text = source.read_text()
            values = {"N": self.flags["-D"][2:], "M": str(self.root["defines"]["M"])}
            values["O"] = str(int(bool(self.found("optional.hpp", source.parent))))
            for opening, name in re.findall(r'#include (["<])(\w\.h)', text):
                header = self.found(name, source.parent if opening == '"' else None)
                values[name[0].upper()] = header.read_text().split()[2]
            parts = re.search(r'"mark:" TEXT\((.*?)\)', text)[1].split()
            marks.add(" ".join(values.get(part, part) for part in parts))
        return marks

    def found(self, name, beside):
        folders = [*filter(None, [beside]), *(self.project / root for root in ROOTS)]
        return next((folder / name for folder in folders if (folder / name).exists()), None)

    def archive_mark(self):
        archives = (self.project / f"../outside/{folder}/libvendor.a" for folder in ("early", "late"))
        return re.search(rb"mark:(\d+)", next(path for path in archives if path.exists()).read_bytes())[1].decode()

    def save(self):
        target = {"sources": ["src/**/*.c*"], "deps": [f"//libs/{name}" for name in self.libraries]}
        target["flags"] = {"link": ["-L../outside/early", "-L../outside/late", "-Wl,-u,vendor", "-lvendor"]}
        command = ["$(python)", "-B", "odd/make.py", "$(out)", "$(out_dir)/made.d"]
        made = {"type": "generated", "command": command, "outputs": "made.h", "depfile": "made.d"}
        odd = {"sources": "odd/odd.c", "deps": "made", "flags": {"c": "-Ibuild/mine"}}
        files = {"gencuda.yaml": self.root | {"targets": {"app": target, "made": made, "odd": odd}}}
        files |= {
            f"libs/{name}/gencuda.yaml": {"type": kind, "sources": "**/*.c*"} for name, kind in self.libraries.items()
        }
        texts = {name: json.dumps(value) for name, value in files.items()}
        if changed := {name: text for name, text in texts.items() if not self.holds(name, text)}:
            self.project.write(changed)

    def holds(self, name, text):
        return (self.project / name).exists() and (self.project / name).read_text() == text

    def configure(self):
        self.project.configure(*(word for pair in self.flags.items() for word in pair))

    def files(self, pattern):
        tops = ("src", "libs", "first", "second", "../outside/one", "../outside/two", "../outside/last")
        return sorted(path for top in tops for path in (self.project / top).rglob(pattern))

    def pick(self, paths):
        return self.random.choice(paths) if paths else None

    def source_folder(self):
        top = self.random.choice(["src", *(f"libs/{name}" for name in self.libraries)])
        return self.project / top / self.random.choice(["", "", "x", "x/y", "z"])

    def put(self, path, text):
        self.project.write({str(path): text})

    def put_older(self, path, text):
        self.put(path, text)
        os.utime(self.project / path, (LONG_AGO + self.number(),) * 2)

    def put_archive(self, folder):
        """Older than the one that it replaces."""
        self.put("../vendor.c", f'char vendor[] = "mark:{self.number()}";')
        self.project.run("sh", "-c", "gcc -c vendor.c && ar qc vendor.a vendor.o", folder="..")
        os.utime(self.project / "../vendor.a", (LONG_AGO, LONG_AGO))
        (self.project / "../vendor.a").replace(self.project / f"../outside/{folder}/libvendor.a")

    def add_source(self):
        extension = self.extension if len(self.files("*.cu")) < 2 else ".c"
        if len(self.files("s*.c*")) < 5:
            self.put(self.source_folder() / f"s{self.number()}{extension}", self.source_text(extension))

    def edit_source(self):
        if path := self.pick(self.files("s*.c*")):
            self.put(path, self.source_text(path.suffix))

    def remove_source(self):
        if len(found := self.files("s*.c*")) > 1:
            self.pick(found).unlink()

    def rename_source(self):
        if path := self.pick(self.files("s*.c*")):
            (folder := self.source_folder()).mkdir(parents=True, exist_ok=True)
            path.rename(folder / f"s{self.number()}{path.suffix}")

    def move_an_older_file_over_another(self):
        if path := self.pick(self.files("s*.c*") + self.files("*.h")):
            self.put_older(
                ".spare", self.header_text(path.name) if path.suffix == ".h" else self.source_text(path.suffix)
            )
            (self.project / ".spare").replace(path)

    def restore_a_backup_after_a_build(self):
        """One that is newer than outputs which the build leaves unchanged, or one with the original's own time."""
        path = self.pick(self.files("*.h"))
        spare = self.project / ".spare"
        if self.random.random() < 0.5:
            self.put(spare, self.header_text(path.name))
            self.put(path, path.read_text())
        else:
            shutil.copy2(path, spare)
            self.put(path, self.header_text(path.name))
        self.project.ninja()
        time.sleep(0.012)
        spare.replace(path)

    def overwrite_in_place_with_the_same_size_and_time(self):
        before = (path := self.pick(self.files("*.h"))).stat()
        self.put(path, self.header_text(path.name))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def put_odd(self, key, path, form):
        self.odd[key] = self.number()
        self.put_older(path, form % self.odd[key])

    def edit_an_imported_module(self):
        self.put_odd("imported", "odd/imported.py", "VALUE = %d")

    def edit_a_listed_file(self):
        self.put_odd("listed", "odd/listed", "%d")

    def edit_an_assembled_file(self):
        self.put_odd("blob", "odd/blob", "mark:%d\0")

    def steer_the_wrapper(self):
        self.put_odd("wrapped", "../cc.flags", "-DWRAPPED=%d")

    def toggle_a_twin(self):
        if self.odd.get("twin", 1):
            shutil.copy2(self.project / "odd/one/twin.hpp", self.project.write({"odd/two/.keep": ""}) / "odd/two")
            self.odd["twin"] = 0
        else:
            self.put_odd("twin", "odd/two/twin.hpp", "#pragma once\n#define TWIN %d")

    def toggle_a_header_that_a_macro_asks_for(self):
        path = self.project / "odd/asked.hpp"
        path.unlink() if path.exists() else self.put_older(path, "")

    def put_a_header_into_the_build_folder(self):
        self.put_older("build/mine/mine.hpp", f"#define MINE {self.number()}")

    def go_on_in_a_copy(self):
        self.project.run("cp", "-a", ".", copy := self.project.root.with_name(f"copy {self.number()}"))
        self.project.root = copy

    def toggle_a_probed_header(self):
        path = self.project / self.random.choice(["src", "../outside/one"]) / "optional.hpp"
        path.unlink() if path.exists() else self.put_older(path, "")

    def edit_header(self):
        path = self.pick(self.files("*.h"))
        self.put(path, self.header_text(path.name))

    def touch_header(self):
        self.pick(self.files("*.h")).touch()

    def add_hiding_header(self):
        name = self.random.choice(HEADERS)
        folder = self.random.choice([self.source_folder(), *(self.project / root for root in ROOTS[:3])])
        (self.put if (folder / name).exists() else self.put_older)(folder / name, self.header_text(name))

    def remove_hiding_header(self):
        if path := self.pick([path for path in self.files("*.h") if path.parent.name != "last"]):
            path.unlink()

    def swap_include_folders(self):
        top, one, other = self.random.choice([("", "first", "second"), ("../outside", "one", "two")])
        for old, new in ((one, ".swap"), (other, one), (".swap", other)):
            (self.project / top / old).rename(self.project / top / new)

    def redirect_the_link(self):
        link = self.project / "../outside/linked"
        destination = "two" if os.readlink(link) == "one" else "one"
        link.unlink()
        link.symlink_to(destination)

    def replace_the_library(self):
        self.put_archive(self.random.choice(["early", "late"]))

    def remove_the_hiding_library(self):
        (self.project / "../outside/early/libvendor.a").unlink(missing_ok=True)

    def rename_folder(self):
        path = self.pick(self.files("[xyz]"))
        if path and not (other := path.with_name(self.random.choice("xyz"))).exists():
            path.rename(other)

    def remove_folder(self):
        if path := self.pick(self.files("[xyz]")):
            shutil.rmtree(path)

    def bring_a_folder_back_with_other_contents(self):
        if folder := self.pick(self.files("[xyz]")):
            folder.rename(self.project / ".away")
            for path in sorted((self.project / ".away").rglob("s*.c*")):
                self.put_older(path, self.source_text(path.suffix))
            self.project.ninja()
            time.sleep(0.012)
            (self.project / ".away").rename(folder)

    def move_the_project(self):
        self.project.root = self.project.root.rename(self.project.root.with_name(f"place {self.number()}"))

    def restore_the_build_from_an_archive(self):
        """Every file is then new, with its old time."""
        self.project.run("sh", "-c", "tar cf ../b.tar --format=posix build && rm -r build && tar xf ../b.tar")

    def add_subproject(self):
        if len(self.libraries) < 2:
            name = f"l{self.number()}"
            self.libraries[name] = self.random.choice(["static_library", "shared_library", "objects"])
            self.put(f"libs/{name}/base.c", self.source_text(".c"))

    def rename_subproject(self):
        if old := self.pick(list(self.libraries)):
            self.libraries[new := f"l{self.number()}"] = self.libraries.pop(old)
            (self.project / "libs" / old).rename(self.project / "libs" / new)

    def remove_subproject(self):
        if name := self.pick(list(self.libraries)):
            del self.libraries[name]
            shutil.rmtree(self.project / "libs" / name)

    def change_define(self):
        self.root["defines"]["M"] = self.random.randint(0, 2)

    def change_arches(self):
        self.root["arches"] = self.random.choice([["80"], ["80", "86"], ["86"], ["86", "89"], ["86", "90"]])

    def build_another_way_and_go_back(self):
        before = copy.deepcopy(self.root)
        self.change_arches()
        self.change_define()
        self.save()
        self.project.ninja()
        self.root = before

    def clean(self):
        self.project.ninja("-t", "clean")

    def change_pipeline(self):
        self.root["pipeline"] = self.pinned_pipeline or self.random.choice(["nvcc", "staged"])

    def change_option(self):
        self.flags["-D"] = f"n={self.random.randint(0, 2)}"
        self.configure()

    def change_profile(self):
        self.flags["--profile"] = self.random.choice(["release", "debug", "profile"])
        self.configure()

    def remove_output(self):
        built = (path for path in (self.project / "build").rglob("*") if path.is_file())
        if path := self.pick(sorted(path for path in built if path.name not in ("products.json", "owned.json"))):
            path.unlink()

    def remove_build_folder(self):
        shutil.rmtree(self.project / "build")
        (self.project / "build").mkdir()

    CHANGES = (
        *(add_source, edit_source, edit_source, remove_source, rename_source, move_an_older_file_over_another),
        *(edit_header, touch_header, add_hiding_header, add_hiding_header, remove_hiding_header, swap_include_folders),
        *(restore_a_backup_after_a_build, toggle_a_probed_header, build_another_way_and_go_back, clean),
        *(overwrite_in_place_with_the_same_size_and_time, redirect_the_link, replace_the_library),
        *(remove_the_hiding_library, bring_a_folder_back_with_other_contents),
        *(edit_an_imported_module, edit_a_listed_file, edit_an_assembled_file, steer_the_wrapper, toggle_a_twin),
        *(toggle_a_header_that_a_macro_asks_for, put_a_header_into_the_build_folder, go_on_in_a_copy),
        *(move_the_project, restore_the_build_from_an_archive),
        *(rename_folder, remove_folder, add_subproject, rename_subproject, remove_subproject),
        *(change_define, change_arches, change_pipeline, change_option, change_profile),
        *(remove_output, remove_output, remove_build_folder),
    )

    def step(self):
        """Makes one change or two, and returns their names."""
        changes = self.random.choices(self.CHANGES, k=self.random.choice([1, 1, 2]))
        for change in changes:
            time.sleep(0.012)
            change(self)
            self.save()
        return [change.__name__ for change in changes]
