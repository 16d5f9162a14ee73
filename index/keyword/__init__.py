"""Search by words: how text is cut into terms, how a typed query is read, and BM25 over tantivy."""
