"""What people type, in any script, finds what they mean."""

from hypothesis import given, settings
from hypothesis import strategies as st

from workers.steps import parse

PARTS = {
    "AB-1234": "Stock list, row nine: AB-1234, shipped in crates with assorted garden furniture.",
    "AB-1243": "The spare part AB-1243 is the replacement seal for the pump.",
    "AB-12345": "The spare part AB-12345 is a replacement valve, and AB 12 or 1234 are not.",
    "0x80070005": "Minutes of the picnic committee, whose laptop showed 0x80070005.",
    "0x80070057": "How to fix the error 0x80070057 during an update.",
    "max_retry_count": "Defaults: colour is blue, max_retry_count is 3.",
    "words": "Set the max retry count: the count of each retry, up to the max.",
    "getUserName": "Deprecated since spring: getUserName.",
    "v2.10.1": "Release v2.10.1 came out on a Tuesday.",
    "v2.1.10": "What changed in release v2.1.10.",
}
# Each query is a part of its text, as a reader of that language would type it.
SCRIPTS = {
    "违约金": "租户如果提前解除合同，必须支付违约金。",
    "猫": "办公室里不允许养猫和狗。",
    "有給休暇": "従業員は毎年二十日間の有給休暇を取得できます。",
    "계약서": "계약서를 월요일까지 제출해야 합니다.",
    "สัญญาเช่า": "ผู้เช่าต้องลงนามในสัญญาเช่าก่อนเข้าอยู่",
    "مستأجر": "يجب على المُسْتَأْجِر دفع الإيجار شهريا.",
    "שלום": "הוא אמר שָׁלוֹם לכולם.",
    "किराया": "हर महीने किराया देना होगा।",
    "ОТЧЕТ": "Годовой отчёт готов.",
    "συμβαση": "Η Σύμβαση λήγει τον Μάιο.",
    "cafe zurich": "Le CAFÉ est à Zürich.",
    "résumé": "Send a resume by Friday.",
    "STRASSE": "Die Straße ist gesperrt.",
    "ｆｉｎａｌ": "The ﬁnal draft.",
}
GERMAN = {
    "miete": "Der Mieter muss die Wohnung nach dem Ende der Miete sauber und ohne seine Möbel an uns geben, "
    "wenn wir ihn dazu schon vorher gebeten haben.",
    "häuser": "Alle Häuser werden im Herbst neu gestrichen, damit sie auch nach einem langen Winter noch "
    "gut aussehen und keine Risse mehr zeigen.",
}


def test_an_identifier_ranks_first_among_its_lookalikes(library):
    library.add(PARTS)
    for name in PARTS.keys() - {"words"}:
        for query in (name, name.lower(), f"how to fix the error or replace the spare part {name}?"):
            assert library.names(query)[0] == name, query
    assert library.names("ab1234")[0] == library.names("AB\N{NON-BREAKING HYPHEN}1234")[0] == "AB-1234"
    assert "max_retry_count" in library.names("retry", mode="keyword")


def test_a_quoted_phrase_goes_before_its_words_apart(library):
    library.add(
        {
            "apart": "Notice: the period of a lease, and the notice that ends the period.",
            "together": "Among many other matters, such as parking and keys, we agreed a period of notice.",
        }
    )
    assert library.names("period of notice", mode="keyword")[0] == "apart"
    for query in ('"period of notice"', "lease “Period of Notice”", "„period of notice“"):
        assert library.names(query) == ["together", "apart"], query


def test_nothing_typed_is_a_syntax_error(library):
    library.add({"pets": "Dogs are welcome.", "travel": "Tickets are refunded."})
    for query in (
        "dogs AND",
        "NOT dogs",
        '"dogs',
        "(dogs OR",
        "title:dogs",
        "-dogs*",
        "dogs^2 ~ [a TO",
        "dogs\\",
    ):
        assert library.names(query, mode="keyword") == ["pets"], query

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.text(st.characters(codec="utf-8") | st.sampled_from('"“”_-.:a1 '), max_size=30))
    def finds_dogs_whatever_follows(noise):
        assert "pets" in library.names(f"dogs {noise}", mode="keyword")

    finds_dogs_whatever_follows()
    assert len(library.names("?!")) == 2


def test_a_pasted_page_finds_its_subject_and_not_a_code_in_passing(library):
    library.add({"marsh": "Geese winter on the marsh and feed on eelgrass.", **PARTS})
    pasted = "As form AB-1234 says, the geese come to the marsh each winter, where they eat eelgrass. " * 40
    assert library.names(pasted)[0] == "marsh"


def test_copies_of_one_passage_leave_room_for_the_rest(library):
    footer = "Refunds are made within thirty days to the card that paid, once the goods are back in our store"
    library.add({f"copy {n}": f"{footer} at gate {n}." for n in range(150)})
    library.add({"other": "For a gift, refunds come as a voucher, which is good for one year in any shop."})
    for mode in ("hybrid", "keyword"):
        found = library.names("when are refunds made to the card", mode=mode)
        assert "other" in found, mode
        assert len(found) == 10


def test_keywords_are_found_in_any_script_whatever_their_case_and_accents(library):
    library.add({str(n): text for n, text in enumerate(SCRIPTS.values())}, steps=[parse])
    for n, query in enumerate(SCRIPTS):
        assert library.names(query, mode="keyword") == [str(n)], query


def test_naming_the_language_stems_what_is_already_there(library):
    library.add(GERMAN, steps=[parse])
    assert library.names("Haus", mode="keyword") == []
    library.collection("main", language="de")
    assert library.names("Haus", mode="keyword") == ["häuser"]


def test_a_language_that_the_embedder_does_not_know_is_pointed_out(library):
    library.collection("chinese")
    library.add({"rent": SCRIPTS["违约金"]}, "chinese")
    library.add(GERMAN)
    for name in ("main", "chinese"):
        [notice] = library.search("Miete", among=[name]).notices
        assert f"Documents in {name!r} are in a language" in notice
    assert library.search("Miete", mode="keyword").notices == ()
