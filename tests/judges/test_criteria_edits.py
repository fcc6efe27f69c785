import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpass import InputError
from fairpass.formats.rubric_writer import update_criteria, write_criteria
from fairpass.formats.rubrics import criteria_in
from fairpass.judges.criteria_edits import row_of, with_edits
from fairpass.rubrics.criteria import Criterion

POLITE = Criterion(name="polite", description="It says thanks.", prompt="Does it say thanks?")
SHORT = Criterion(name="short", description="It is brief.")
EMPTY = {"name": "", "description": ""}


def edit(criterion, **changes):
    return {"was": row_of(criterion), "is": row_of(criterion) | changes}


def test_a_criterion_keeps_its_check_unless_all_of_it_changes():
    assert with_edits([POLITE], [edit(POLITE, name="kind")])[0].prompt == POLITE.prompt
    assert with_edits([POLITE], [edit(POLITE, name="kind", description="It is kind.")])[0].prompt == ""


def test_a_row_that_changed_on_both_sides_is_refused():
    in_the_file = SHORT.model_copy(update={"description": "It has ten words."})
    assert with_edits([in_the_file], [edit(SHORT)]) == {0: in_the_file}
    for changes in ({"description": "It is terse."}, EMPTY):
        with pytest.raises(InputError, match="has changed in the file too"):
            with_edits([in_the_file], [edit(SHORT, **changes)])


def test_every_criterion_can_be_removed_and_one_added_again(tmp_path):
    write_criteria([POLITE, SHORT], file := tmp_path / "criteria.toml", "A heading.")
    update_criteria({1: SHORT}, file)
    assert criteria_in(file) == [SHORT]
    update_criteria({}, file)
    assert criteria_in(file) == []


@settings(max_examples=60)
@given(st.text("ab \n\r\t\"'\\#[\x00\x7fé", min_size=1).filter(str.strip))
def test_any_description_is_written_as_it_is(tmp_path_factory, text):
    file, changed = tmp_path_factory.getbasetemp() / "criteria.toml", Criterion(name="a", description=text)
    write_criteria([changed, SHORT], file, "A heading.")
    update_criteria({0: changed, 1: changed, 2: changed}, file)
    assert criteria_in(file) == [changed] * 3


@pytest.mark.parametrize("end", ["", " # A comment", "\n# A comment", "\r\n"])
def test_a_criterion_can_be_added_however_the_file_ends(tmp_path, end):
    (file := tmp_path / "criteria.toml").write_text(
        f'[[criteria]]\nname = "short"\ndescription = "It is brief."{end}'
    )
    update_criteria({0: SHORT, 1: POLITE}, file)
    assert criteria_in(file) == [SHORT, POLITE]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("kept", ["", "a", "b", "c", "ab", "ac", "bc"])
def test_a_removed_criterion_leaves_the_comments_around_it(tmp_path, kept, newline):
    def text(names):
        table = '[[criteria]]\nname = "{0}" # Within {0}.\ndescription = "It is {0}."\n\n'.format
        return "".join(f"# About {name}.\n{table(name) * (name in names)}" for name in "abc") + "# The end.\n"

    (file := tmp_path / "criteria.toml").write_text(text("abc"), newline=newline)
    update_criteria({place: one for place, one in enumerate(criteria_in(file)) if one.name in kept}, file)
    assert file.read_text() == text(kept)
