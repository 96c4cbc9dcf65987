"""Which place a name stands for, and which it only suggests."""

import random
import re
import unicodedata

import pytest

from worldbrain_ros.core.world.names import Names, UnknownPlace
from worldbrain_ros.proof.names import PlaceNames

SITE = Names(
    ["loading_bay_1", "loading_bay_2", "LoadingBay10", "bay_window", "Café", "Lab", "7"],
    {"Goods-In": 0},
    {4: ["kitchen"], 5: ["batteries"]},
    {5: "Next to the kitchen. Has a microscope."},
)


@pytest.mark.parametrize(
    ("place", "typed"),
    [
        ("loading_bay_2", "loading bay 2"),
        ("loading_bay_2", "LOADING_BAY_2"),
        ("loading_bay_2", "Loading-Bay 2"),
        ("loading_bay_2", "loadingbay2"),
        ("loading_bay_2", " loading\u00a0bay - 2"),
        ("loading_bay_2", "loading-bay-2"),
        ("Café", "cafe"),
        ("cafe", "CAFE\u0301"),
        ("Łódź", "lodz"),
        ("Αίθουσα", "ΑΙΘΟΥΣΑ"),
        ("bay_1_2", "bay 1-2"),
        ("level_-1", "Level \u22121"),
        ("ゲート 1", "ｹﾞｰﾄ1"),
    ],
)
def test_a_name_or_alias_is_found_however_it_is_typed(place, typed):
    assert Names(["other", place], {}).find(typed) == 1
    assert Names(["other", "this"], {place: 1}).find(typed) == 1
    assert PlaceNames({"other": 0, place: 1}).find(typed) == 1


@pytest.mark.parametrize(
    "pair",
    [
        ("bay 1 2", "bay 12"),
        ("bay 1-2", "bay 12"),
        ("level -1", "level 1"),
        ("level (-1)", "level (1)"),
        ("level \u20131", "level 1"),
        ("level\u22121", "level1"),
        ("-1", "1"),
        ("x_1_-2", "x_1_2"),
        ("1.5", "15"),
        ("1.5", "1 5"),
        ("1.5", "1. 5"),
        ("1,5", "1 , 5"),
        ("bay- 1", "bay -1"),
        ("bay 02", "bay 2"),
        ("B-", "B"),
        ("B+", "B"),
        ("かぎ", "かき"),
        ("काम", "कम"),
        ("कुल", "कल"),
        ("мой", "мои"),
        ("_", "__"),
    ],
)
def test_different_names_are_not_confused(pair):
    for place, typed in (pair, pair[::-1]):
        assert Names([place], {}).find(typed) is None


def test_a_hyphen_that_may_be_a_minus_sign_fits_both_levels():
    names = Names(["level 1", "level -1"], {})
    assert (names.find("Level-1"), names.candidates("Level-1")) == (None, ["level 1", "level -1"])
    assert Names(["level -1"], {}).find("level-1") is None


def first_release(places, aliases, name):
    """The places that a name fitted before separators and accents were ignored."""

    def form(text):
        return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()

    every = aliases | {each: place for place, each in enumerate(places)}
    return (
        {every[name]} if name in every else {p for n, p in every.items() if form(n) == form(name)}
    )


def test_earlier_matches_stand_and_the_checker_agrees_on_every_match():
    rng, loose = random.Random(1), 0
    pieces = [*"aA12 _-.éÉeйøİı\u0301\u2212\u2013\u00a0\u00b4ａ", "a", "1", " ", "-"]

    def text():
        return "".join(rng.choices(pieces, k=rng.randint(1, 5)))

    for _ in range(60):
        *places, one, two = {name: 0 for _ in range(200) if (name := text()).strip()}
        aliases = {one: 0, two: 1}
        names = Names(places, aliases)
        checker = PlaceNames(aliases | names.exact)
        for name in (text() for _ in range(200)):
            if (now := names.find(name)) is not None:
                assert checker.find(name) == now, ascii(name)
                loose += names.find(name, loosely=False) is None
        for name in (rng.choice(places).swapcase() for _ in range(10)):
            if before := first_release(places, aliases, name):
                assert set(names.fitting(name)) == before
    assert loose > 500


@pytest.mark.parametrize(
    ("typed", "candidates"),
    [
        ("loading bay", ["loading_bay_1", "loading_bay_2", "LoadingBay10"]),
        ("lodaing bay 2", ["loading_bay_2", "loading_bay_1"]),
        ("the kitchen", ["Café", "Lab"]),
        ("battery", ["Lab"]),
        ("microscopes", ["Lab"]),
        ("goods", ["loading_bay_1"]),
        ("node 7", ["7"]),
        ("garage 2", []),
        ("8", []),
        ("", []),
    ],
)
def test_a_similar_name_gives_candidates_and_no_place(typed, candidates):
    with pytest.raises(UnknownPlace) as caught:
        SITE.resolve(typed, "goal")
    assert (caught.value.code, caught.value.candidates) == ("unknown_place", candidates)
    assert ", ".join(candidates) in re.sub(r" \((tagged|described).*?\)", "", caught.value.message)


def test_an_ambiguous_name_gives_only_the_places_that_fit():
    names = Names(["bay_1", "bay_10", "Bay 1"], {})
    assert (names.find("bay1"), names.candidates("bay1")) == (None, ["bay_1", "Bay 1"])
    assert (names.find("BAY_1"), names.find("bay 1")) == (0, 2)


def test_a_typo_is_found_in_a_large_vocabulary_and_candidates_are_few():
    rng = random.Random(2)
    noise = {"".join(rng.choices("bcdfgjklnqstvwxz", k=8)): 0 for _ in range(6000)}
    names = Names([*noise, "pharmacy", *(f"ward {n}" for n in range(20))], {})
    assert names.candidates("pharmcy") == ["pharmacy"]
    assert names.candidates("wards") == [f"ward {n}" for n in range(8)]
