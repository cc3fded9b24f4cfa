"""The four hooks that a plugin may implement."""

from collections.abc import Iterable

import pluggy

from slbench.plugin.components import Dataset, Head, InputKind, Representation

GROUP = "slbench"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def slbench_representations() -> Iterable[Representation]:
    """Yield the plugin's representations."""
    return ()


@hookspec
def slbench_heads() -> Iterable[Head]:
    """Yield the plugin's heads."""
    return ()


@hookspec
def slbench_datasets() -> Iterable[Dataset]:
    """Yield the plugin's datasets."""
    return ()


@hookspec
def slbench_inputs() -> Iterable[InputKind]:
    """Yield the plugin's kinds of input."""
    return ()
