"""Text and grids as LaTeX, for the booktabs package."""

import re
from collections.abc import Sequence

from slbench.report.table import printable

_SPELLINGS = (
    {letter: "\\" + letter for letter in "&%$#_{}"}
    # Braced, since after \\ or a rule LaTeX takes [ and * for the start of an argument.
    | {letter: "{" + letter + "}" for letter in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}"}
    | {"Δ": r"$\Delta$", "±": r"$\pm$", "²": r"$^2$", "−": "$-$", "–": "--", "·": r"$\cdot$"}
    | {"†": r"\dag{}", "↓": r"$\downarrow$", "✓": r"$\surd$"}
)
# The group is the first of a pair that a font would join, as it does -- into a dash.
_SPECIAL = re.compile(rf"([-',])(?=\1)|[{re.escape(''.join(_SPELLINGS))}]")
# pdfLaTeX stops at a character that no package has defined. Other engines never look this name up.
_STAND_IN = (
    r"\ifcsname u8:\detokenize{%s}\endcsname\else\expandafter\def\csname u8:\detokenize{%s}\endcsname{%s}\fi"
)


def latex_text(text: str) -> str:
    r"""
    >>> print(latex_text(r"50% \input{x} --suite"))
    50\% \textbackslash{}input\{x\} -{}-suite
    """
    return _SPECIAL.sub(lambda found: found[1] + "{}" if found[1] else _SPELLINGS[found[0]], printable(text))


def latex_number(text: str) -> str:
    return latex_text(text.replace("-", "−"))


def tabular(cells: Sequence[Sequence[str]], alignment: str, comments: Sequence[str]) -> str:
    """`cells` are the headings and then the rows, already escaped."""
    headings, *rows = (" & ".join(line) + r" \\" for line in cells)
    body = [r"\toprule", headings, r"\midrule", *rows, r"\bottomrule"]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"]
    if foreign := sorted({letter for line in body if not line.isascii() for letter in line if letter > "~"}):
        stand_ins = [_STAND_IN % (letter, letter, f"{{[}}U+{ord(letter):04X}]") for letter in foreign]
        lines = [r"\begingroup", *stand_ins, *lines[:-1], lines[-1] + r"\endgroup"]
    return "\n".join([*(f"% {latex_text(line)}" for line in comments if line), *lines, ""])
