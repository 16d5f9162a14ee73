"""How are the zipped XML formats (DOCX, PPTX, XLSX, EPUB) opened safely?"""

import io
from zipfile import BadZipFile, ZipFile

from lxml import etree

from ingest import failures
from ingest.readers import Source
from ingest.titles import stated_title

# Office keeps both its old formats and its encrypted files in this container, rather than in a zip.
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def open_archive(source: Source) -> ZipFile:
    if source.content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in source.content:
            raise failures.password_protected()
        raise failures.unsupported("the formats of Office 97-2003", "Save it as DOCX, XLSX or PPTX.")
    try:
        archive = ZipFile(io.BytesIO(source.content))
    except BadZipFile:
        raise failures.damaged("it is not a complete zip archive") from None
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise failures.password_protected()
    # The sizes can be trusted, because zipfile never gives more than a member says that it holds.
    megabytes = sum(member.file_size for member in archive.infolist()) / 2**20
    if megabytes > (limit := source.settings.max_unpacked_mb):
        fact = f"The file unpacks to {megabytes:,.0f} MB, and the limit is {limit:,}"
        raise failures.past_limit(fact, "max_unpacked_mb")
    return archive


def parse_xml(content: bytes) -> etree._Element:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))


def member_xml(archive: ZipFile, name: str) -> etree._Element:
    """A member that the file may leave out, in which case this is an empty element."""
    return parse_xml(archive.read(name)) if name in archive.NameToInfo else etree.Element("missing")


def refuse_strict(archive: ZipFile, usual_type: str) -> None:
    """openpyxl and python-pptx find nothing in Office's other dialect, whose extensions are the same."""
    if any("purl.oclc.org/ooxml" in link.get("Type", "") for link in member_xml(archive, "_rels/.rels")):
        raise failures.unsupported("Strict Open XML", f'Save it with the type "{usual_type}".')


def office_title(archive: ZipFile) -> str:
    return stated_title(member_xml(archive, "docProps/core.xml").findtext("{*}title"))
