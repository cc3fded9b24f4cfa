"""The style sheet and the scripts: files of a site, or the inside of a single page."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

_VEGA_CREDIT = (
    "/*! Vega and Vega-Lite, © University of Washington Interactive Data Lab; D3, © Mike Bostock */\n"
)


def style() -> str:
    return _joined("page.css", "tables.css", "plots.css")


def table_script() -> str:
    return _joined("table.js")


@cache
def plot_script() -> str:
    import vl_convert

    vega = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    own = _joined("parts.js", "scatter.js", "spans.js", "grids.js", "figures.js", "draw.js")
    return f'{_VEGA_CREDIT}(() => {{{vega}}})();\n(() => {{"use strict";\n{own}}})();\n'.replace(
        "</script", r"<\/script"
    )


def site_files() -> dict[str, str]:
    return {"assets/site.css": style(), "assets/table.js": table_script(), "assets/plots.js": plot_script()}


def policy(inline_script: str | None = None) -> str:
    """A Content-Security-Policy under which a page can reach no other host. Vega compiles its expressions."""
    scripts = styles = "'self' file:"
    if inline_script is not None:
        scripts, styles = f"'sha256-{b64encode(sha256(inline_script.encode()).digest()).decode()}'", ""
    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"script-src {scripts} 'unsafe-eval'; style-src {styles} 'unsafe-inline'"
    )


def _joined(*names: str) -> str:
    return "\n".join((files(__package__) / "static" / name).read_text(encoding="utf-8") for name in names)
