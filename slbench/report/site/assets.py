"""The style sheet and the scripts: files of a site, or the inside of a single page."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from slbench.cache import Cache, make_key

_VEGA_ENTRY = "window.vegaEmbed = vegaEmbed;"
_VEGA_CREDIT = (
    "/*! Vega and Vega-Lite, © University of Washington Interactive Data Lab; D3, © Mike Bostock */\n"
)


def style() -> str:
    return _joined("page.css", "tables.css", "plots.css")


def table_script() -> str:
    return _joined("table.js")


@cache
def plot_script() -> str:
    own = _joined("parts.js", "scatter.js", "spans.js", "grids.js", "figures.js", "draw.js")
    return f'{_VEGA_CREDIT}(() => {{{_vega()}}})();\n(() => {{"use strict";\n{own}}})();\n'.replace(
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


def _vega() -> str:
    """Cached, since bundling it takes longer than all the rest of a small site."""
    kept, key = Cache(), make_key("vega", _VEGA_ENTRY, version("vl-convert-python"))
    if (bundle := kept.get(key)) is None:
        import vl_convert

        bundle = kept[key] = vl_convert.javascript_bundle(_VEGA_ENTRY)
    return bundle


def _joined(*names: str) -> str:
    return "\n".join((files(__package__) / "static" / name).read_text(encoding="utf-8") for name in names)
