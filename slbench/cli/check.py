"""Look for the faults that a reviewer would find in a representation, a head or a dataset."""

from argparse import ArgumentParser, Namespace

from slbench.report.table import printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="+", metavar="SPEC", help="a name, a spec, or my_file.py:MyClass")


def main(args: Namespace) -> int:
    from slbench.conformance.check import findings

    faulty = False
    for spec in args.specs:
        found = findings(spec)
        faulty |= bool(found)
        print(f"{'FAILED' if found else 'passed'}  {printable(spec)}", flush=True)
        for finding in found:
            print(f"  - {printable(str(finding))}")
    return int(faulty)
