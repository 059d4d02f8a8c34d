"""Drawing on a device's coupling map."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Device = Any
"""A backend or its name, a ``CouplingMap``, or a list of edges."""


def physical_qubits(provenance: Mapping[str, Any], labels: ArrayLike) -> np.ndarray:
    """Where a record says that its first columns were measured, or else their own labels."""
    return np.array(provenance.get("physical_qubits") or labels)[: np.size(labels)]


def draw_device(ax: "Axes", device: Device, physical: np.ndarray) -> np.ndarray:
    """Draw a device's qubits and couplers in grey, and give the places of some of its qubits."""
    from matplotlib.collections import LineCollection

    if isinstance(device, str):
        from ..measure.devices import resolve

        target = resolve(device).target
        device = target and target.build_coupling_map()
    coupling = getattr(device, "coupling_map", device)
    if coupling is None:
        raise ValueError("This backend has no coupling map.")
    edges = np.array(sorted({tuple(sorted(edge)) for edge in coupling}))
    if physical.max() > edges.max():
        raise ValueError(f"Qubit {physical.max()} is not on this {edges.max() + 1}-qubit device.")
    places = _layout(edges)
    ax.add_collection(LineCollection(places[edges].tolist(), colors="#CCCCCC", zorder=1))
    ax.scatter(places[:, 0], places[:, 1], 20, "white", edgecolors="#CCCCCC", zorder=2)
    corners = [places.min(axis=0) - 0.5, places.max(axis=0) + 0.5]  # A chain has no height.
    ax.update_datalim(corners)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return places[physical]


def _layout(edges: np.ndarray) -> np.ndarray:
    """Positions whose distances follow the graph's: classical scaling, then stress majorisation."""
    from scipy.sparse.csgraph import shortest_path

    size = edges.max() + 1
    adjacent = np.zeros((size, size))
    adjacent[tuple(edges.T)] = 1
    hops = shortest_path(adjacent, directed=False)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    places = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(1e-6))
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(60):
        pull = weights * hops / np.linalg.norm(places[:, None] - places, axis=2).clip(1e-9)
        places = solve @ (np.diag(pull.sum(axis=1)) - pull) @ places
    return places * np.where(places[0] * [-1, 1] < 0, -1, 1)  # Qubit 0 goes to the top left.
