"""What one API process counts as it goes. What Postgres knows is read when the metrics are asked for."""

from prometheus_client import Counter, Histogram

REQUEST_SECONDS = Histogram(
    "citewell_request_seconds",
    "Time to answer a request, to the end of its body.",
    ["method", "route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)
ANSWERS = Counter("citewell_answers", "Answers, by whether they were answered or abstained.", ["status"])
SENTENCES = Counter("citewell_sentences", "Checked sentences, shown or withheld.", ["outcome"])
