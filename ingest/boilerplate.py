"""Which parts of a web page are the site's, and not the page's own?"""

import re

from lxml import etree

_NEVER_READ = re.compile(
    "head|title|script|style|noscript|template|svg|iframe|object|select|nav|dialog|del|rp|annotation"
)
_SITE_ROLES = frozenset({"navigation", "search", "menu", "menubar", "dialog", "alertdialog"})
# Within an article these hold its byline, its notes and its call-outs; around it, they are the site's.
_FRAME = frozenset({"header", "footer", "aside", "banner", "contentinfo", "complementary"})
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_LINK_LIST = re.compile(
    r"(?<![a-z])(?:nav(?:bar|box|igation)?|(?:top|side|sub)?(?:menu|nav)|sidebar|breadcrumbs?|toc|footer|header"
    r"|share|social|pagination|skip|catlinks|portlet|editsection|headerlink|backlink)(?![a-z])",
    re.IGNORECASE,
)
_CONSENT = re.compile(r"cookies?[-_]?(?:banner|bar|consent|popup)|consent[-_]?banner", re.IGNORECASE)


def content_of(root: etree._Element) -> etree._Element:
    """The page's main element if it marks exactly one, or else all of it."""
    marked = root.findall(".//main") or root.findall(".//*[@role='main']")
    return marked[0] if len(marked) == 1 and _length(marked[0]) else root


def is_boilerplate(element: etree._Element) -> bool:
    tag, role = element.tag, element.get("role", "")
    if tag in ("html", "body"):
        return False
    if _NEVER_READ.fullmatch(tag) or role in _SITE_ROLES or _HIDDEN.search(element.get("style", "")):
        return True
    if element.get("hidden") not in (None, "until-found") and role != "tabpanel":
        return True
    names = f"{element.get('id', '')} {element.get('class', '')}"
    is_frame = (tag in _FRAME or role in _FRAME) and not any(
        outer.tag in ("main", "article", "section", "blockquote") for outer in element.iterancestors()
    )
    if is_frame and tag != "aside":
        # A header with a heading opens a section, though the page may mark that with no more than a div.
        openers = _HEADINGS if tag == "header" and role != "banner" else ("h1",)
        return next(element.iter(*openers), None) is None
    if _CONSENT.search(names):
        return element.find(".//h1") is None
    # A name such as "sidebar" proves nothing by itself: the text must be mostly links too.
    is_suspect = is_frame or _LINK_LIST.search(names) is not None
    return (
        is_suspect
        and not _holds_heading(element)
        and 2 * sum(map(_length, element.iter("a"))) > _length(element)
    )


def _holds_heading(element: etree._Element) -> bool:
    parent = element.getparent()
    is_all_of_one = (
        parent is not None and parent.tag in ("h1", "h2", "h3") and _length(parent) == _length(element)
    )
    is_headed = "header" in f"{element.tag} {element.get('class', '')}".lower()
    is_opener = is_headed and 2 * sum(map(_length, element.iter(*_HEADINGS))) > _length(element)
    return (
        is_all_of_one or is_opener or element.tag in ("h1", "h2", "h3") or element.find(".//h1") is not None
    )


def _length(element: etree._Element) -> int:
    return sum(len(text.strip()) for text in element.itertext())
