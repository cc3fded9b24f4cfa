"""Running a submission again, for `slbench verify --rerun`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from slbench.board.rerun import extra_heads
from slbench.bundle.schema import Manifest
from slbench.cache import Cache
from slbench.home import home
from slbench.registry import Suite
from slbench.report.output import note
from slbench.study.options import Options
from slbench.study.study import Study


def run_again(submitted: Manifest, suite: Suite) -> Manifest:
    """Nothing comes from the cache, and each dataset is read by the version of the rules that it was read by then."""
    readings = {cell.dataset: cell.reading for cell in submitted.cells}
    suite = replace(
        suite, datasets=[replace(member, reading=readings[member.name]) for member in suite.datasets]
    )
    home().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="rerun-", dir=home(), ignore_cleanup_errors=True) as scratch:
        options = Options.of(with_heads=extra_heads(submitted))
        study = Study([submitted.representation], suite, options, Cache(Path(scratch)))
        return study.run(note, advise=False).bundles[0].manifest
