import pytest

from vysol_assets.extractors.keys import name_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The Tin  Woodman", "tin woodman"),
        ("Zoe\u0308", "ZOË"),
        ("Renée Dufresne", "Renee Dufresne"),
        ("Mr. O’Brien", "Mr O'Brien"),
        ("ＩＢＭ", "IBM"),
        ("the U.K.", "UK"),
        ("Vue.js", "VueJS"),
        ("Harlow Fenwick, Inc.", "Harlow Fenwick Ltd"),
        ("Marta’s", "Marta"),
        ("UEs", "UE"),
    ],
)
def test_spellings_of_a_name_share_a_key(one, other):
    assert name_key(one) == name_key(other)


def test_a_plain_name_has_the_key_that_stored_ids_were_made_from():
    assert name_key("Marta  Quill") == "marta quill"


def test_different_names_keep_keys_of_their_own():
    names = ["IT", "the", "_", ".", "'s", "C", "C++", "C#", "Theo", "Mr. Lee", "Mrs. Lee", "ADA", "Ada", "Ltd"]
    keys = [name_key(name) for name in [*names, "Voyager 1", "Voyager 2", "v1.2", "v12", "ガス", "カス", "мой", "мои"]]
    assert all(keys)
    assert len(set(keys)) == len(keys)
