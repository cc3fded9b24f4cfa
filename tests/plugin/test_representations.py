import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from slbench import InputError, Representation
from slbench.cache import Cache
from slbench.plugin.discovery import Catalogue, Plugin
from slbench.plugin.loading import Library
from slbench.plugin.nodes import steps
from slbench.plugin.resolving import Setting, resolve
from support.components import Letters, MeanWord, Powers

DECLARED = [
    Representation("base", Powers, on="frame"),
    Representation("powers", Powers, candidates={"degree": [2, 3, 4]}),
    Representation("letters", Letters, on="texts", frozen=True),
    Representation("words", MeanWord, on="letters", frozen=True),
    Representation("pinned", MeanWord, on="letters[letters=xyz]", frozen=True),
    Representation("tuned", MeanWord, on="letters", candidates={"letters": ["a", "b"]}),
    Representation("either", choices=["base", "base+powers[degree=5]", "powers"]),
    Representation("loop", Powers, on="loop"),
    Representation("nine", Powers, candidates={"degree": range(9)}),
    Representation("absent", "no_such_module:Thing"),
]


def resolved(given):
    catalogue = Catalogue([Plugin("test", "slbench", "0", [("representation", each) for each in DECLARED])])
    return resolve(given, Library(Cache(), catalogue), Setting("classification", "base", 8))


def outline(given):
    return [[(step.name, *step.params.values()) for step in steps(tree)] for tree in resolved(given).trees]


def test_the_last_tunable_part_is_searched_and_others_keep_their_defaults():
    assert outline("powers|powers") == [[("base",), ("powers",), ("powers", degree)] for degree in (2, 3, 4)]
    assert outline("powers|powers[degree=7]") == [
        [("base",), ("powers", d), ("powers", 7)] for d in (2, 3, 4)
    ]


def test_a_parameter_reaches_the_stage_under_it_that_takes_it():
    assert outline("words[letters=ab,power=2]") == [[("letters", "ab"), ("words", 2)]]
    assert outline("tuned") == [[("letters", "a"), ("tuned",)], [("letters", "b"), ("tuned",)]]


def test_choices_are_the_candidates_and_nothing_in_them_is_searched():
    assert outline("either") == [[("base",)], [("base",), ("base",), ("powers", 5)], [("base",), ("powers",)]]
    assert outline("either[spec=base]") == [[("base",)]]


def test_a_default_spelled_out_has_the_same_key():
    plain, spelled, other = (
        steps(resolved(s).trees[0])[0].identity for s in ("base", "base[degree=1]", "base[degree=2]")
    )
    assert plain == spelled != other


def test_objects_are_keyed_by_their_parameters_and_supervised_by_their_tags():
    two, again, three = (steps(resolved(PCA(n)).trees[0])[-1].identity for n in (2, 2, 3))
    assert two == again != three
    assert not resolved(PCA()).supervised
    assert resolved(make_pipeline(PCA(), LinearDiscriminantAnalysis())).supervised


def test_estimators_are_seeded_unless_the_user_has_seeded_them():
    built = steps(resolved(make_pipeline(PCA(), PCA(random_state=7))).trees[0])[-1].build()
    assert [step.random_state for step in built] == [42, 7]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("wrods", 'Did you mean "words"'),
        ("words[leters=a]", 'Did you mean "letters"'),
        ("pinned[letters=a]", 'No parameter "letters"'),
        ("base|words", "can't follow"),
        ("loop", "built on itself"),
        ("nine", "declares 9 candidates"),
        ("absent", "Can't load absent: ModuleNotFoundError"),
        ("nowhere.py:Thing", "there is no file"),
        ("json:JSONDecoder", "no transform method"),
    ],
)
def test_mistakes(spec, message):
    with pytest.raises(InputError, match=message):
        resolved(spec)
