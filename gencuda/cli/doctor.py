"""`gencuda doctor`."""

import json
import sys
from argparse import Namespace

from gencuda.cli.output import coloured
from gencuda.commands.doctor import examine
from gencuda.manifest.request import Request


def doctor(arguments: Namespace) -> int:
    request = Request(nvcc=arguments.nvcc, cuda_compiler=arguments.cuda_compiler, host_compiler=arguments.host_compiler)
    findings = examine(request.with_absolute_paths())
    if arguments.json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    else:
        for topic, status, text, fix in findings:
            print(f"{coloured(f'{status:<8}', status, sys.stdout)}{topic:<15}{text}")
            if fix:
                print(f"{'':<23}fix: {fix}")
    return 2 if any(finding.status == "error" for finding in findings) else 0
