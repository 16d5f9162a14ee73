"""How good is search? Judged queries, run through the API and scored by trec_eval's own code."""
