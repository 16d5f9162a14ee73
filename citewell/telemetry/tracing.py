"""OpenTelemetry spans. With no collector configured they cost next to nothing and go nowhere."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from citewell.errors import CitewellError
from citewell.settings import Settings

# Attributes under this prefix hold users' words, and leave the process only if the settings say so.
TEXT = "citewell.text."

_tracer = trace.get_tracer("citewell")
_propagator = TraceContextTextMapPropagator()
_send_text = False


def configure_tracing(settings: Settings, service: str) -> None:
    global _send_text
    if settings.otlp_endpoint is None:
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": f"citewell-{service}"}))
    endpoint = f"{settings.otlp_endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/traces"
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
    trace.set_tracer_provider(provider)
    _send_text = settings.otlp_text


@contextmanager
def span(
    name: str, *, parent: str | None = None, kind: trace.SpanKind = trace.SpanKind.INTERNAL
) -> Iterator[trace.Span]:
    """A span under the current one, or under the W3C `traceparent` given."""
    context: Context | None = _propagator.extract({"traceparent": parent}) if parent else None
    # An exception's message may quote a document, so only its code is recorded.
    with _tracer.start_as_current_span(
        name, context, kind, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(
                trace.StatusCode.ERROR,
                error.code if isinstance(error, CitewellError) else type(error).__name__,
            )
            raise


def annotate(attributes: dict[str, str | float | bool | None]) -> None:
    """Add attributes to the current span."""
    trace.get_current_span().set_attributes(
        {k: v for k, v in attributes.items() if v is not None and (_send_text or not k.startswith(TEXT))}
    )


def annotate_usage(model: str, prompt_tokens: int | None, reply_tokens: int | None) -> None:
    annotate(
        {
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": prompt_tokens,
            "gen_ai.usage.output_tokens": reply_tokens,
        }
    )


def traceparent() -> str | None:
    """The current span, for work that continues in another process."""
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier.get("traceparent")
