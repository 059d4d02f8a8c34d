"""The keys of a learned junta's file (see docs/formats.md)."""

from typing import TYPE_CHECKING

from ..io.results import Fields
from .report import Report
from .table import DenseTable

if TYPE_CHECKING:
    from .model import JuntaModel


def write_junta(model: "JuntaModel") -> Fields:
    """What the file holds."""
    return model.report.to_stored() | {
        "columns": model.table.columns,
        "values": model.table.values,
        "estimates": model.table.estimates,
        "std_errors": model.table.std_errors,
        "readout_errors": model.table.readout_errors,
        "thresholded": model.table.thresholded,
        "error_bound": model.error_bound,
        "marginal_bound": model.marginal_bound,
        "unexplained": model.unexplained,
        "small_terms": model.small_terms,
        "left_out": model.left_out,
        "relevance": model.relevance,
        "k": model.k,
        "method": model.method,
    }


def read_junta(fields: Fields) -> Fields:
    """The model's arguments, from a file of any version."""
    table = DenseTable(
        columns=fields["columns"],
        values=fields["values"],
        estimates=fields["estimates"],
        std_errors=fields["std_errors"],
        readout_errors=fields["readout_errors"],
        thresholded=fields["thresholded"],
    )
    return {
        "report": Report.from_stored(fields),
        "table": table,
        "error_bound": fields["error_bound"],
        "marginal_bound": fields["marginal_bound"],
        "unexplained": fields["unexplained"],
        "small_terms": fields["small_terms"],
        "left_out": fields["left_out"],
        "relevance": fields["relevance"],
        "k": fields["k"],
        "method": fields["method"],
    }
