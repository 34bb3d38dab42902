"""A run as a notebook shows it."""

from tracepage.reporting.engine import environment
from tracepage.reporting.exports.summary_model import Summary

_MOST_FINDINGS = 20
_COLOURS = {"error": "#d33", "warning": "#d90", "info": "#48d"}


def notebook_html(run: Summary) -> str:
    shown = run.findings[:_MOST_FINDINGS]
    template = environment().get_template("notebook.html")
    return template.render(totals=run.totals, findings=shown, more=len(run.findings) - len(shown), colours=_COLOURS)
