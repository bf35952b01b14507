"""A random project, and the random changes that people make to one."""

import copy
import json
import os
import random
import shutil
import time

HEADERS = ("a.h", "b.h", "c.h")


class Model:
    """Every source adds the numbers of the headers that it includes, so a stale object changes the program's bytes."""

    def __init__(self, project, seed, extension, pipeline):
        self.project = project
        self.random = random.Random(seed)
        self.extension = extension
        self.pinned_pipeline = pipeline
        self.counter = 0
        self.flags = {"--profile": "release", "-D": "n=0"}
        self.root = {
            "subprojects": ["libs/*"],
            "options": {"n": 0},
            "arches": ["80"],
            "pipeline": pipeline or "nvcc",
            "include_roots": ["first", "second"],
            "defines": {"N": "$(n)", "M": 0},
        }
        self.libraries = {}
        project.write({f"second/{name}": self.header_text(name) for name in HEADERS} | {"first/.keep": ""})
        project.write({"src/main.c": "int main(void) { return N + M; }"})
        self.add_source()
        self.add_subproject()
        self.save()

    def number(self):
        self.counter += 1
        return self.counter

    def header_text(self, name):
        return f"#define {name[0].upper()} {self.number()}\n"

    def source_text(self, extension):
        used = self.random.sample(HEADERS, self.random.randint(0, 2))
        total = " + ".join(["N", "M", str(self.number()), *(name[0].upper() for name in used)])
        lines = [f'#include "{name}"' for name in used]
        lines += ['#if __has_include("optional.hpp")', f"int extra_{self.number()} = 1;", "#endif"]
        lines.append(f"int value_{self.number()} = {total};")
        if extension == ".cu":
            arch_list = "int arches[] = {__CUDA_ARCH_LIST__};"
            lines.append(f"__global__ void k{self.number()}(int* p) {{ {arch_list} *p = {total} + sizeof arches; }}")
        return "\n".join(lines) + "\n"

    def save(self):
        target = {"sources": ["src/**/*.c*"], "deps": [f"//libs/{name}" for name in self.libraries]}
        files = {"gencuda.yaml": self.root | {"targets": {"app": target}}}
        files |= {
            f"libs/{name}/gencuda.yaml": {"type": kind, "sources": "**/*.c*"} for name, kind in self.libraries.items()
        }
        texts = {name: json.dumps(value) for name, value in files.items()}
        self.project.write({name: text for name, text in texts.items() if not self.holds(name, text)})

    def holds(self, name, text):
        return (self.project / name).exists() and (self.project / name).read_text() == text

    def configure(self):
        self.project.configure(*(word for pair in self.flags.items() for word in pair))

    def files(self, pattern):
        found = (path for top in ("src", "libs", "first", "second") for path in (self.project / top).rglob(pattern))
        return sorted(found)

    def pick(self, paths):
        return self.random.choice(paths) if paths else None

    def source_folder(self):
        top = self.random.choice(["src", *(f"libs/{name}" for name in self.libraries)])
        return self.project / top / self.random.choice(["", "", "x", "x/y", "z"])

    def put(self, path, text):
        self.project.write({str(path): text})

    def add_source(self):
        extension = self.extension if len(self.files("*.cu")) < 2 else ".c"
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
            text = self.header_text(path.name) if path.suffix == ".h" else self.source_text(path.suffix)
            self.put(spare := self.project / ".spare", text)
            os.utime(spare, (1e9 + self.number(),) * 2)
            spare.replace(path)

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

    def toggle_a_probed_header(self):
        path = self.project / "src/optional.hpp"
        path.unlink() if path.exists() else self.put(path, "")

    def edit_header(self):
        path = self.pick(self.files("*.h"))
        self.put(path, self.header_text(path.name))

    def touch_header(self):
        self.pick(self.files("*.h")).touch()

    def add_hiding_header(self):
        name = self.random.choice(HEADERS)
        self.put(self.random.choice([self.project / "first", self.source_folder()]) / name, self.header_text(name))

    def remove_hiding_header(self):
        if path := self.pick([path for path in self.files("*.h") if path.parent.name != "second"]):
            path.unlink()

    def swap_include_folders(self):
        if all((self.project / "first" / name).exists() for name in HEADERS):
            for old, new in (("first", ".swap"), ("second", "first"), (".swap", "second")):
                (self.project / old).rename(self.project / new)
        else:
            self.project.write({f"first/{name}": self.header_text(name) for name in HEADERS})

    def rename_folder(self):
        if (path := self.pick(self.files("[xyz]"))) and not (
            other := path.with_name(self.random.choice("xyz"))
        ).exists():
            path.rename(other)

    def remove_folder(self):
        if path := self.pick(self.files("[xyz]")):
            shutil.rmtree(path)

    def add_subproject(self):
        if len(self.libraries) < 3:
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
        if path := self.pick(sorted(path for path in built if path.name not in ("arrivals.json", "products.json"))):
            path.unlink()

    def remove_build_folder(self):
        shutil.rmtree(self.project / "build")

    CHANGES = (
        *(add_source, edit_source, edit_source, remove_source, rename_source, move_an_older_file_over_another),
        *(edit_header, touch_header, add_hiding_header, remove_hiding_header, swap_include_folders),
        *(restore_a_backup_after_a_build, toggle_a_probed_header, build_another_way_and_go_back, clean),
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
