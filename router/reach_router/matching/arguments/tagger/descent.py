"""L-BFGS in single precision.

SciPy's takes longer to import than a small tagger takes to fit, and its steps cost more than the loss does.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from reach_router.matching.retrieval.encoding import Vectors

_STEPS = 40
_MEMORY = 6
_HALVINGS = 20
_TOLERANCE = 1e-3  # of the loss


def minimize(objective: Callable[[Vectors], tuple[float, Vectors]], size: int) -> Vectors:
    """From zero, the minimum of a convex function that is positive and gives its gradient."""
    point = np.zeros(size, np.float32)
    loss, gradient = objective(point)
    history: deque[tuple[Vectors, Vectors, float]] = deque(maxlen=_MEMORY)
    for _ in range(_STEPS):
        step = _direction(gradient, history)
        for _ in range(_HALVINGS):
            new_loss, new_gradient = objective(point + step)
            if new_loss <= loss + 1e-4 * float(gradient @ step):
                break
            step /= 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(step @ change)) > 1e-10:
            history.append((step, change, curvature))
        point += step
        if loss - new_loss <= _TOLERANCE * new_loss:
            break
        loss, gradient = new_loss, new_gradient
    return point


def _direction(gradient: Vectors, history: deque[tuple[Vectors, Vectors, float]]) -> Vectors:
    direction = -gradient
    if not history:
        return direction / max(1.0, float(np.linalg.norm(gradient)))
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / float(change @ change)
    for step, change, curvature in history:
        direction += (shares.pop() - float(change @ direction) / curvature) * step
    return direction
