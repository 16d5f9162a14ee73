"""How do words at positions on a page become text in reading order?

`glyphs` (a PDF's text layer) and `ocr` (a picture) give words. `lines` gathers them, `columns` orders them,
`tables` and `blocks` find rows and paragraphs, and `flow` writes the pages out as one text.
"""
