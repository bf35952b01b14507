"""Writes one compile setting as a manifest's keys."""

from typing import NamedTuple

from gencuda.device.arch import Arch, DeviceCode, Entry, parse_entry
from gencuda.errors import Text
from gencuda.importing.compiles import FLAGS, ROOTS, Setting
from gencuda.importing.draft.manifest import Draft, Keys, add
from gencuda.toolchain.arches import forward_ptx


class Placed(NamedTuple):
    setting: Setting
    languages: tuple[str, ...]
    """Those of the compiles that have it."""
    is_general: bool = True
    """Whether it may reach every other language too."""

    @property
    def needs_no_condition(self) -> bool:
        return self.is_general or (self.setting.kind == "host" and "cuda" not in self.languages)


def write_setting(draft: Draft, keys: Keys, placed: Placed) -> None:
    kind, words = placed.setting
    spelled = [draft.path(word) if kind in ROOTS else draft.text(word) for word in words]
    if not placed.needs_no_condition:
        keys = _block_for(keys, placed.languages)
    if kind == "host" and not placed.is_general and "cuda" not in placed.languages:
        for language in placed.languages:
            add(keys, f"flags.{language}", [tuple(spelled)])
    elif kind in FLAGS:
        add(keys, f"flags.{kind}", [tuple(spelled)])  # A tuple keeps an option with its value until it is written.
    elif kind == "arches":
        keys |= _arches(words, inherits_ptx=keys is not draft.top and "ptx" in draft.top)
    elif kind in ("rdc", "lto"):
        keys[kind] = True
    elif kind in ("std", "c_std", "visibility"):
        keys[kind] = words[0].removeprefix("c++")
    else:
        add(keys, kind, spelled)


def _block_for(keys: Keys, languages: tuple[str, ...]) -> Keys:
    condition = {"language": list(languages) if languages[1:] else languages[0]}
    if all(block["if"] != condition for block in keys.setdefault("when", [])):
        keys["when"].append({"if": condition})
    return next(block for block in keys["when"] if block["if"] == condition)  # type: ignore[no-any-return]


def _arches(words: tuple[str, ...], *, inherits_ptx: bool) -> Keys:
    if words == ("native",):
        return {"arches": "auto"}  # Unlike `native`, it also configures where there is no GPU.
    entries = [parse_entry(Text(word.partition("-from-")[0])) for word in words]
    sass: list[Arch] = list(dict.fromkeys(entry.arch for entry in entries if entry.sass))
    ptx = list(dict.fromkeys(entry.arch for entry in entries if entry.ptx))
    virtual = [arch for arch in ptx if arch not in sass]
    keys: Keys = {"arches": [*map(str, sass), *(f"{arch}-virtual" for arch in virtual)]}
    by_default = {*virtual, *forward_ptx(list(map(Entry, (*sass, *virtual))), DeviceCode(tuple(sass), tuple(virtual)))}
    if by_default != set(ptx) or inherits_ptx:
        keys["ptx"] = list(map(str, ptx)) or "none"
    return keys
