"""Words each row of a query's result, so that the checker can read it as a source.

The words come from the parsed query. An alias is only what a model says it computed, so none is used.
"""
