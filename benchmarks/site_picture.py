"""Take the picture of a board's site that the docs show. Needs Playwright and Chromium.

python benchmarks/site_picture.py [--board DIR] [--suite tabular@1] [--out docs/site.png]
"""

import argparse
import io
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from PIL import Image  # noqa: E402

from slbench.board.board import Board  # noqa: E402
from slbench.bundle.layout import slug  # noqa: E402
from slbench.report.site.build import write_site  # noqa: E402
from support.browser import chromium, drawn  # noqa: E402


def screenshot(page_file: Path, height: int) -> Image.Image:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": height}, color_scheme="light")
        page.goto(page_file.as_uri())
        return Image.open(io.BytesIO(drawn(page).screenshot())).convert("RGB")


def main(args: argparse.Namespace, site: Path) -> None:
    labels = [ranking.suite for ranking in write_site(Board.existing(args.board), site).rankings]
    if args.suite not in (None, *labels):
        sys.exit(f"No entries for {args.suite}. Choose from: {', '.join(labels)}.")
    picture = screenshot(site / (slug(args.suite) if args.suite else "") / "index.html", args.height)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(args.out, optimize=True)
    print(f"Wrote {args.out}: {args.out.stat().st_size // 1024} KB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--board", metavar="DIR")
    parser.add_argument("--suite", help="with its version (default: the site's first page)")
    parser.add_argument("--height", type=int, default=900, help="in pixels, from the top of the page")
    parser.add_argument("--out", type=Path, default=ROOT / "docs" / "site.png")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
