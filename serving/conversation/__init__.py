"""Follow-ups: from what was typed to a question that stands alone."""
