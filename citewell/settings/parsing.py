"""Limits on files."""

from pydantic import Field, PositiveFloat, PositiveInt

from citewell.settings.section import Section


class ParsingSettings(Section):
    max_upload_mb: PositiveInt = 256
    """The largest file that is accepted."""
    max_pages: PositiveInt = 10_000
    """The most pages or slides in one file, or files in one archive."""
    max_unpacked_mb: PositiveInt = 2048
    """The most that an archive, an Office file or a book may unpack to, with all the files within it."""
    max_nesting: int = Field(default=100, ge=1, le=250)
    """How deep JSON values, XML elements, or attachments and archives may lie within each other."""
    max_megapixels: PositiveInt = 150
    """The largest image."""
    parse_seconds: PositiveFloat = 900
    """How long reading one file may take. Each page that needs OCR starts the clock again."""
    picture_seconds: PositiveFloat = 60
    """How much CPU time OCR may spend on the pictures within one file. Scanned pages do not count."""
    parse_memory_mb: PositiveInt = 4096
    """How much memory reading one file may take. A worker reads up to three at once."""
    ocr_languages: str = Field(default="eng", pattern=r"^[\w/]+(\+[\w/]+)*$")
    """The languages of scanned pages, as Tesseract names them: `eng+deu`."""
