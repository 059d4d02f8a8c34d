"""Circuits in OpenQASM 2, OpenQASM 3 and QPY files."""

import io
import re
from pathlib import Path

from qiskit import QuantumCircuit, qasm2, qasm3

from ..common.atomic import PathLike
from .archive import COMPRESSED, MAGIC
from .qpy import has_timed_delay, load_qpy

_QPY_SIGNATURE_BYTES = 10  # "QISKIT", the version of QPY, and that of Qiskit.
_COMMENT = re.compile(r"//.*")
# Qiskit reads OpenQASM 2 without its version line, which then shows by its library or registers.
_OPENQASM_2 = re.compile(r'\s*(OPENQASM\s+2\b|include\s*"qelib1\.inc"|qreg\b(?!.*stdgates))', re.S)
_DIALECTS = {
    r"hqslib1(_dev)?\.inc": (
        "Quantinuum's dialect of OpenQASM 2. Read it with pytket.qasm.circuit_from_qasm, convert "
        "it with pytket-qiskit's tk_to_qiskit, and save that with qiskit.qpy.dump"
    ),
    r"#pragma\s+braket|\b(c?cnot|cphaseshift|phaseshift|si|ti|vi?|gpi2?|ms|xx|yy|zz)\b[^;]*;": (
        "Amazon Braket's dialect of OpenQASM 3, which uses gates without defining them. Convert it "
        "with qiskit_braket_provider.to_qiskit, and save that with qiskit.qpy.dump"
    ),
}


def load_circuit(path: PathLike) -> QuantumCircuit:
    """Read one circuit from an OpenQASM 2, OpenQASM 3 or QPY file, whatever the file's name.

    >>> path = getfixture("tmp_path") / "bell.qasm"
    >>> _ = path.write_text('OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; h q[0]; cx q[0], q[1];')
    >>> load_circuit(path).count_ops()["cx"]
    1
    """
    content = Path(path).read_bytes()
    if content.startswith(MAGIC):
        raise ValueError(f"{path} holds a record, arrays or zipped files, but a circuit is needed.")
    if content.startswith(COMPRESSED):
        raise ValueError(f"{path} is compressed. Unpack it first.")
    circuit = (
        _read_qpy(content, path) if content.startswith(b"QISKIT") else _read_qasm(content, path)
    )
    if not circuit.num_qubits:
        raise ValueError(f"{path} declares no qubits. Is it truncated?")
    return circuit


def _read_qpy(content: bytes, path: PathLike) -> QuantumCircuit:
    if has_timed_delay(content):
        raise ValueError(
            f"{path} holds a delay in a unit of time, such as us, and QPY has not kept which. "
            "Give delays in dt before saving, or save the circuit as OpenQASM 3."
        )
    try:
        circuits = load_qpy(content)
    except Exception as error:  # QPY's errors share no narrower class.
        reason = _reason(error).partition(": \u257a")[0]  # The rest is a coloured backtrace.
        raise ValueError(f"{path} is not valid QPY, or is cut short: {reason}") from error
    if content.count(content[:_QPY_SIGNATURE_BYTES]) > 1:  # Qiskit would read only the first.
        raise ValueError(f"{path} holds several QPY dumps. Save exactly one circuit in the file.")
    if len(circuits) != 1:
        raise ValueError(f"{path} holds {len(circuits)} circuits. Save exactly one in the file.")
    return circuits[0]


def _read_qasm(content: bytes, path: PathLike) -> QuantumCircuit:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not valid UTF-8 text or QPY: {error}") from error
    code = _COMMENT.sub("", text)
    if not code.strip():
        raise ValueError(f"{path} is empty, but should hold OpenQASM or QPY.")
    version = 2 if _OPENQASM_2.match(code) else 3
    try:
        return _parse_qasm2(text, code, Path(path).parent) if version == 2 else qasm3.loads(text)
    except Exception as error:  # Nor do the parsers'.
        for sign, dialect in _DIALECTS.items():
            if re.search(sign, code) and not re.search(r"(qelib1|stdgates)\.inc", code):
                raise ValueError(f"{path} is in {dialect}.") from error
        raise ValueError(f"{path} is not valid OpenQASM {version}: {_reason(error)}") from error


def _parse_qasm2(text: str, code: str, folder: Path) -> QuantumCircuit:
    # Qiskit writes gates such as sx and swap without defining them. A file's own definition wins.
    defined = re.findall(r"\bgate\s+(\w+)", code)
    extra = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name not in defined]
    return qasm2.loads(
        text,
        include_path=[folder],
        custom_instructions=extra,
        custom_classical=qasm2.LEGACY_CUSTOM_CLASSICAL,
    )


def _reason(error: BaseException) -> str:
    """One line on why parsing failed. OpenQASM 3's syntax errors have only a token, in a cause."""
    for detail in getattr(error.__cause__, "args", ()):
        token = getattr(detail, "offendingToken", None)
        if token:
            return f"unexpected {token.text[:40]!r} on line {token.line}."
    return " ".join(str(getattr(error, "message", error)).split())[:300] or type(error).__name__
