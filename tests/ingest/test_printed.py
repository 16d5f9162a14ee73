import io
import re
import textwrap
from dataclasses import replace

import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw, ImageOps

from citewell.errors import NotFound, Unreadable
from evals.pdfs import Text, write_pdf
from ingest.pages import page_image
from ingest.printed.blocks import blocks_of
from ingest.printed.lines import Face, Word
from ingest.reading import read_file
from tests.ingest.files import header_of, picture, read, saved, source, where

LEFT = (
    "The supplier shall deliver the goods to the place that the customer names in writing, and shall bear "
    "the risk of loss until a person there has signed for them."
)
RIGHT = (
    "The customer shall pay each invoice within thirty days of the day on which it arrives, and may hold "
    "back any amount that it disputes in good faith until then."
)


def lines(text, x=72, y=200, width=45):
    return [Text(x, y + 12 * at, line) for at, line in enumerate(textwrap.wrap(text, width))]


def row(y, *cells, is_bold=False):
    return [Text(72 + 170 * at, y, cell, is_bold=is_bold) for at, cell in enumerate(cells) if cell]


def pdf(*pages, **options):
    return read("a.pdf", write_pdf(pages, **options))


def assert_boxes_cover_the_ink(name, content, parsed):
    boxes = parsed.layout.locate(0, len(parsed.text)).boxes
    image = Image.open(io.BytesIO(page_image(name, content, 1))).convert("L")
    assert ImageOps.invert(image).getbbox()
    width, height = image.size
    for box in boxes:
        corners = (box.left * width - 3, box.top * height - 3, box.right * width + 3, box.bottom * height + 3)
        ImageDraw.Draw(image).rectangle(corners, fill=255)
    assert image.getextrema()[0] > 200
    assert sum((box.right - box.left) * (box.bottom - box.top) for box in boxes) < 0.5
    return boxes


@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_columns_are_read_in_turn_however_they_were_drawn(is_drawn_across):
    texts = lines(LEFT) + lines(RIGHT, x=320)
    texts = sorted(texts, key=lambda text: text.y) if is_drawn_across else texts
    parsed = pdf([*texts, Text(200, 160, "Terms of supply and payment", 16)])
    assert parsed.text == f"Terms of supply and payment\n\n{LEFT}\n\n{RIGHT}"
    assert parsed.title == "Terms of supply and payment"


def test_cells_of_several_lines_stay_in_their_row():
    head = [Text(72, 180, "Supplier", is_bold=True), Text(320, 180, "Customer", is_bold=True)]
    body = [*lines(LEFT), *lines(RIGHT, x=320), *lines(RIGHT, y=260), *lines(LEFT, x=320, y=260)]
    assert pdf(head + body).text == f"Supplier | Customer\n{LEFT} | {RIGHT}\n{RIGHT} | {LEFT}"


@pytest.mark.parametrize("is_drawn_down", [False, True])
def test_a_table_keeps_empty_cells_and_its_header_on_the_next_page(is_drawn_down):
    first = row(200, "Item", "Stock", "Price") + row(214, "Bolt", "", "3") + row(228, "Nut", "40", "2")
    first = sorted(first, key=lambda text: text.x) if is_drawn_down else first
    parsed = pdf(first, row(200, "Washer", "9", "1") + row(214, "Screw", "8", "4"))
    assert parsed.text.startswith("Item | Stock | Price\nBolt |  | 3\nNut | 40 | 2\nWasher | 9 | 1")
    assert (header_of(parsed, "Screw"), where(parsed, "Screw").page) == ("Item | Stock | Price", 2)


def test_headers_footers_and_footnotes_do_not_break_a_sentence():
    def page(number, *texts):
        return [Text(72, 40, "Acme supply terms"), *texts, Text(280, 760, f"Page {number} of 3")]

    note = Text(72, 700, "1 Unless agreed otherwise.", 8)
    parsed = pdf(
        page(1, *lines(LEFT + " The goods must arrive in the agreed con-", y=620, width=90), note),
        page(2, Text(72, 80, "dition and on time."), *lines(RIGHT)),
        page(3, *lines(LEFT)),
    )
    assert "The goods must arrive in the agreed condition and on time.\n\n1 Unless agreed" in parsed.text
    assert (parsed.text.count("Acme supply terms"), parsed.text.count("Page")) == (1, 0)
    assert [box.page for box in where(parsed, "agreed condition and").boxes] == [1, 2]
    assert where(parsed, "Unless agreed").page == 1


def test_a_number_in_the_margin_that_is_no_page_number_is_kept():
    parsed = pdf(*([Text(72, 40, f"Invoice {1000 + at}"), *lines(LEFT)] for at in range(3)))
    assert [where(parsed, f"Invoice {1000 + at}").page for at in range(3)] == [1, 2, 3]


def test_a_hyphen_at_a_line_end_stays_only_where_it_belongs():
    texts = ["The inter-", "national licence is non-", "exclusive, and the sub-", "licence is a sub-licence."]
    parsed = pdf([Text(72, 200 + 12 * at, text) for at, text in enumerate(texts)])
    assert parsed.text == "The international licence is non-exclusive, and the sub-licence is a sub-licence."
    assert len(where(parsed, "international").boxes) == 2


def test_headings_nest_by_size_and_number():
    texts = [Text(72, 120, "Agreement", 18), Text(72, 160, "4 Payment", is_bold=True)]
    texts += [Text(72, 180, "4.2 Disputes", is_bold=True), *lines(RIGHT)]
    assert where(pdf(texts), "hold back").headings == ("Agreement", "4 Payment", "4.2 Disputes")


def test_a_footnote_mark_does_not_change_a_number():
    assert pdf([Text(72, 200, "Pay 500"), Text(108.7, 196, "1", 6)]).text == "Pay 500¹"


@pytest.mark.parametrize(("high", "text"), [("-3", "Pay 500⁻³"), ("-x", "Pay 500-x")])
def test_a_sign_is_raised_only_with_a_digit(high, text):
    assert pdf([Text(72, 200, "Pay 500"), Text(108.7, 196, high, 6)]).text == text


@pytest.mark.parametrize(
    ("stated", "title"),
    [("Microsoft Word - x.docx", "Acme terms"), ("Last year's", "Acme terms"), ("\ud800", "Acme terms")],
    ids=range(3),
)
def test_a_stale_title_property_yields_to_the_page(stated, title):
    assert pdf([Text(72, 120, "Acme terms", 18), *lines(LEFT)], title=stated).title == title


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_lie_on_the_words_of_a_rotated_page(rotation):
    content = write_pdf([lines(LEFT)], rotation=rotation)
    parsed = read("a.pdf", content)
    assert parsed.text == LEFT
    assert len(assert_boxes_cover_the_ink("a.pdf", content, parsed)) == len(lines(LEFT))


def test_a_filled_form_field_is_read():
    field = b"<< /Subtype /Widget /FT /Tx /T (fee) /V (4,200 euros) /F 4 /Rect [200 580 300 600]"
    field += b" /DA (/F0 10 Tf) >>"
    content = write_pdf([[Text(72, 205, "Agreed fee:")]])
    content = content.replace(b"/Catalog", b"/Catalog /AcroForm << /Fields [9 0 R] >>")
    content = content.replace(b"/Parent", b"/Annots [9 0 R] /Parent")
    content = content.replace(b"xref\n0", b"9 0 obj\n%b\nendobj\nxref\n0" % field)
    assert "4,200 euros" in read("a.pdf", content).text


def word(text, left, baseline, follows_space=True):
    return Word(text, left, left + 10 * len(text), baseline, 10, False, follows_space, (0, 0, 1, 1))


def test_arabic_cells_are_read_from_the_right():
    words = [word("الاسم", 400, 200), word("السعر", 100, 200), word("شاي", 420, 214), word("خمسة", 110, 214)]
    assert [block.text for block in blocks_of([Face(words, 600, 800)], 1)] == ["الاسم | السعر", "شاي | خمسة"]


@pytest.mark.parametrize("is_vertical", [False, True])
def test_chinese_lines_are_joined_without_a_space(is_vertical):
    text = "本合同自双方签字之日起生效" * 6
    places = (divmod(at, 40) for at in range(len(text)))
    spots = [(500 - 14 * a, 200 + 10 * b) if is_vertical else (100 + 10 * b, 200 + 14 * a) for a, b in places]
    words = [word(letter, *spot, follows_space=False) for letter, spot in zip(text, spots, strict=True)]
    assert [block.text for block in blocks_of([Face(words, 600, 800)], 1)] == [text]


def scanned(*images):
    return saved(images[0], "PDF", resolution=200, save_all=True, append_images=images[1:])


def mixed_pdf():
    """A typed page, a scanned one, a picture of nothing, and a blank page."""
    document = pdfium.PdfDocument(write_pdf([lines(LEFT), []]))
    document.import_pages(pdfium.PdfDocument(scanned(picture(*textwrap.wrap(RIGHT, 60)), picture())), index=1)
    return saved(document)


def test_ocr_is_decided_page_by_page():
    parsed = read("a.pdf", mixed_pdf())
    assert parsed.text == f"{LEFT}\n\n{RIGHT}"
    assert where(parsed, "hold back").page == 2
    assert parsed.warnings == ("Page 3: OCR found no text.",)


def test_without_tesseract_typed_pages_are_read_and_the_others_listed(tmp_path):
    def without(content):
        return read_file(replace(source("a.pdf", content), tesseract=lambda: tmp_path / "missing"))

    parsed = without(mixed_pdf())
    assert parsed.text == LEFT
    assert parsed.warnings[0].startswith("Pages 2-3: OCR could not be run")
    assert "citewell reparse --all" in parsed.warnings[0]
    assert "retry" not in parsed.warnings[0]
    with pytest.raises(Unreadable) as caught:
        without(scanned(picture("Hello")))
    assert caught.value.code == "ocr_failed"
    assert "retry the document" in caught.value.message


def test_a_missing_language_is_an_error_rather_than_nonsense():
    with pytest.raises(Unreadable, match="klingon"):
        read("a.png", saved(picture("Hello"), "PNG"), ocr_languages="eng+klingon")


@pytest.mark.parametrize("angle", [0, 90])
def test_boxes_lie_on_the_words_of_a_scan(angle):
    content = saved(picture(*textwrap.wrap(f"{LEFT} {RIGHT}", 60)).rotate(angle, expand=True), "PNG")
    parsed = read("a.png", content)
    assert "within thirty days of the day on which it arrives" in parsed.text
    assert_boxes_cover_the_ink("a.png", content, parsed)


def test_each_frame_of_a_tiff_is_a_page():
    content = saved(picture("Pay the fee."), "TIFF", save_all=True, append_images=[picture("Sign the form.")])
    assert where(read("a.tif", content), "Sign the form").page == 2


def test_an_image_past_the_pixel_limit_is_refused():
    with pytest.raises(Unreadable, match="MAX_MEGAPIXELS"):
        read("a.png", saved(Image.new("1", (2000, 1000)), "PNG"), max_megapixels=1)


@pytest.mark.parametrize(("name", "page"), [("a.pdf", 0), ("a.pdf", 2), ("a.txt", 1)])
def test_a_page_that_is_not_there_is_not_found(name, page):
    with pytest.raises(NotFound):
        page_image(name, write_pdf([lines(LEFT)]), page)


def with_zeros(content, stream, offset):
    start = [found.end() for found in re.finditer(rb"\bstream\r?\n", content)][stream] + offset
    return content[:start] + bytes(80) + content[start + 80 :]


@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_corrupt_page_is_listed_and_a_blank_one_is_not(is_compressed, offset):
    content = write_pdf([lines(LEFT), lines(RIGHT), []])
    content = saved(pdfium.PdfDocument(content)) if is_compressed else content
    parsed = read("a.pdf", with_zeros(content, 1, offset))
    assert parsed.text.startswith(LEFT)
    (warning,) = parsed.warnings
    assert warning.startswith("Page 2: The file is damaged")


def test_a_file_whose_only_page_is_corrupt_is_damaged_rather_than_empty():
    with pytest.raises(Unreadable, match="corrupt"):
        read("a.pdf", with_zeros(saved(pdfium.PdfDocument(write_pdf([lines(LEFT)]))), 0, 0))


def with_feet(feet):
    return pdf(*([*lines(LEFT), Text(72, 770, foot)] for foot in feet))


@pytest.mark.parametrize(
    "feet",
    [
        ["Total due: 40.00 EUR", "Total due: 95.00 EUR", "Total due: 40.00 EUR"],
        ["Status: PAID", "Status: OVERDUE", "Status: PAID", "Status: PAID"],
        ["Pay $40", "Pay $40", "Pay $95"],
        ["Paid", "Overdue", "Paid"],
    ],
)
def test_a_value_in_the_margin_is_kept_though_an_earlier_page_had_it(feet):
    parsed = with_feet(feet)
    assert parsed.text.split("\n\n")[1::2] == feet
    assert "margin" not in {section.kind for section in parsed.layout.sections}


@pytest.mark.parametrize("feet", [["Acme", "Terms"] * 3, ["Part 1: Fees"] * 3 + ["Part 2: Term"] * 3])
def test_running_lines_that_alternate_or_follow_the_chapter_are_said_once(feet):
    text = with_feet(feet).text
    assert [text.count(foot) for foot in set(feet)] == [1, 1]
