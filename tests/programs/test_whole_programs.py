import pytest
from programs.whole_programs import PROGRAMS

import tightflow as tf
from support.oracle import assert_same, official, plain


def by_name(library, name, folder):
    """Imported rather than sent, as AutoGraph needs the source."""
    from programs import whole_programs

    return getattr(whole_programs, name)(library, folder)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_results_are_those_of_the_official_package(program, tmp_path_factory):
    ours, theirs = (str(tmp_path_factory.mktemp("program")) for _ in range(2))
    want = official(by_name, program.__name__, theirs)
    assert_same(plain(program(tf, ours)), want, rtol=1e-3)
