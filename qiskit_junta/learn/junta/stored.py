"""The keys of a learned junta's file (see docs/formats.md)."""

from ...io.results import Fields
from ...paulis.kinds import Kind
from ...paulis.table import PauliTable
from ..models.dense_table import DenseTable, Terms
from ..models.kept_shots import KeptShots
from ..models.report import Report
from ..models.sparse_table import SparseTable
from .junta_fit import JuntaFit


def write_junta(model: JuntaFit) -> Fields:
    """What the file holds."""
    return (
        model._report.to_stored()
        | _write_table(model._table)
        | {
            "error_bound": model.error_bound,
            "marginal_bound": model.marginal_bound,
            "typical_error": model.typical_error,
            "unexplained": model.unexplained,
            "small_terms": model.small_terms,
            "left_out": model.left_out,
            "relevance": model.relevance,
            "k": model.k,
            "method": model.method,
            "prediction_bound": model.prediction_bound,
            "unmeasured": model._unmeasured,
        }
    )


def read_junta(fields: Fields, kind: Kind) -> Fields:
    """The model's arguments, from a file of any version."""
    return {
        "_report": Report.from_stored(fields),
        "_table": _read_table(fields, kind),
        "error_bound": fields["error_bound"],
        "marginal_bound": fields["marginal_bound"],
        "typical_error": fields.get("typical_error"),
        "unexplained": fields["unexplained"],
        "small_terms": fields["small_terms"],
        "left_out": fields["left_out"],
        "relevance": fields["relevance"],
        "k": fields["k"],
        "method": fields["method"],
        "prediction_bound": fields.get("prediction_bound"),
        "_unmeasured": fields.get("unmeasured", ()),
    }


def _write_table(table: DenseTable | SparseTable) -> Fields:
    shared = {
        "columns": table.columns,
        "readout_errors": table.readout_errors,
        "output_bounds": table.output_bounds,
    }
    if isinstance(table, DenseTable):
        return shared | {
            "values": table.values,
            "estimates": table.estimates,
            "std_errors": table.std_errors,
            "thresholded": table.thresholded,
            "faint_share": table.faint_share,
            "start_factors": table.start_factors,
        }
    return shared | {
        "factors": table.terms.paulis.factors,
        "values": table.terms.values,
        "estimates": table.terms.estimates,
        "std_errors": table.terms.std_errors,
        "is_thresholded": table.is_thresholded,
        "influences": table.influences,
        "kept_shots": table.kept_shots,
    }


def _read_table(fields: Fields, kind: Kind) -> DenseTable | SparseTable:
    if "factors" not in fields:
        return DenseTable(
            kind=kind,
            columns=fields["columns"],
            values=fields["values"],
            estimates=fields["estimates"],
            std_errors=fields["std_errors"],
            readout_errors=fields["readout_errors"],
            thresholded=fields["thresholded"],
            output_bounds=fields.get("output_bounds"),
            faint_share=fields.get("faint_share", 0.0),
            start_factors=fields.get("start_factors"),
        )
    paulis = PauliTable(fields["factors"])
    return SparseTable(
        kind=kind,
        columns=fields["columns"],
        terms=Terms(paulis, fields["values"], fields["estimates"], fields["std_errors"]),
        readout_errors=fields["readout_errors"],
        is_thresholded=fields["is_thresholded"],
        influences=fields["influences"],
        output_bounds=fields["output_bounds"],
        kept_shots=KeptShots.from_version_2(fields)
        if "reserve_planes" in fields
        else fields.get("kept_shots"),
    )
