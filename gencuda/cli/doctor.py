"""`gencuda doctor`."""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from gencuda.api.doctor import examine
from gencuda.cli.output import coloured
from gencuda.request import Request


def doctor(arguments: Namespace) -> int:
    findings = examine(Request(nvcc=arguments.nvcc, host_compiler=arguments.host_compiler).with_absolute_paths())
    if arguments.json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    else:
        for topic, status, text, fix in findings:
            print(
                f"{coloured(f'{status:<8}', status, sys.stdout)}{topic:<15}{text}" + f"\n{'':<23}fix: {fix}" * bool(fix)
            )
    return 2 if any(finding.status == "error" for finding in findings) else 0
