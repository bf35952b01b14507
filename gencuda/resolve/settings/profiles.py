"""The settings that gencuda adds by itself: a profile's, and the sanitizers'."""

import re

from gencuda.errors import Text, UsageError
from gencuda.manifest.blocks import Texts
from gencuda.resolve.settings.merge import Layer
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain

# The optimisation level, and other host flags.
BUILT_IN_PROFILES = {"release": ("-O3", ""), "debug": ("-O0", "-g"), "profile": ("-O3", "-g"), "quick": ("-O1", "")}


def _texts(line: str) -> Texts:
    return tuple(map(Text, line.split()))


def lowest_layers(
    profile: str, toolchain: Toolchain, environment: list[Layer], *, device_debug: bool = True
) -> list[Layer]:
    """Merged first, so that any manifest can override them. A profile of the user's own starts as release does.

    The environment may replace -O3, which is only a default. It may not undo -fPIC, or what a profile is for.
    """
    spec, cuda = toolchain.spec, toolchain.dialect.profile_flags(profile) if device_debug or profile != "debug" else ""
    level, host = BUILT_IN_PROFILES.get(profile, BUILT_IN_PROFILES["release"])
    flags = {"host": _texts(f"{host} -fPIC" if spec.defaults else host), "cuda": _texts(cuda)}
    kept = Layer(flags=flags, is_quick=profile == "quick")
    if not spec.defaults:
        return [*environment, kept]
    defaults = Layer(std=Text("17"), flags={"host": _texts(level)})
    return [*environment, defaults, kept] if profile == "debug" else [defaults, *environment, kept]


def chosen_sanitizers(given: str | None) -> str | None:
    if not given or given == "none":
        return None
    if not re.fullmatch(r"[a-z-]+(,[a-z-]+)*", given) or "none" in given.split(","):
        hint = "for example: --sanitize address,undefined; or --sanitize none"
        raise UsageError(f"'{given}' is not a list of sanitizers", hint=hint)
    return given


def sanitizer_layers(sanitize: str | None, spec: Spec) -> list[Layer]:
    """Merged last, so that its -O1 and its symbols hold whatever a manifest says."""
    if not sanitize or not spec.runs_here:
        return []
    flag = f"-fsanitize={sanitize}"
    return [Layer(flags={"host": _texts(f"{flag} -fno-omit-frame-pointer -O1"), "link": _texts(flag)}, strip=False)]
