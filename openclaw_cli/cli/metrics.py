"""`metrics`."""

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import write
from openclaw_cli.features.health.metrics import exposition
from openclaw_cli.host.clock import now_ms

app = make_app("Print metrics for Prometheus.")


@app.command(epilog=example("openclaw metrics", "openclaw metrics | grep last_success"))
def metrics() -> None:
    """Print metrics in Prometheus's text format.

    It changes nothing and needs no gateway. With gateway.metrics = true, a gateway serves the same at /metrics.
    """
    context.settle_jobs()
    for piece in context.read(exposition, context.settings(), now_ms()):
        write(piece)
