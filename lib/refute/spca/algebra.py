"""Linear algebra for a block of matrices, each so small that LAPACK's call would be the work."""

from typing import Any

from numpy import ndarray

from refute.jit import inner
from refute.lanes import magnitude, root, splat, total, where_positive
from refute.spca.blocks import get, put


@inner
def factorise(matrix: ndarray, band: int, size: int) -> Any:
    """Overwrite a symmetric matrix by L and 1/D, where it equals L D L'.

    Entry (k + d, k) is at `k * (band + 1) + d`. Returns 1 in the lanes where the matrix is
    positive definite, and 0 in the others.
    """
    is_definite = splat(1.0)
    for k in range(size):
        column, reach = k * (band + 1), min(band, size - 1 - k)
        is_definite = where_positive(get(matrix, column), is_definite, splat(0.0))
        inverse = 1.0 / get(matrix, column)
        put(matrix, column, inverse)
        for d in range(1, reach + 1):
            factor, later = get(matrix, column + d) * inverse, column + d * band
            for e in range(d, reach + 1):
                put(matrix, later + e, get(matrix, later + e) - factor * get(matrix, column + e))
            put(matrix, column + d, factor)
    return is_definite


@inner
def substitute(factors: ndarray, band: int, size: int, vectors: ndarray, count: int) -> None:
    """Overwrite `count` vectors, which lie end to end, with the solutions."""
    for k in range(size):
        for at in range(k, count * size, size):
            known = get(vectors, at)
            for d in range(min(band, k), 0, -1):
                known = known - get(factors, (k - d) * (band + 1) + d) * get(vectors, at - d)
            put(vectors, at, known)
    for k in range(size - 1, -1, -1):
        column = k * (band + 1)
        for at in range(k, count * size, size):
            solved = get(vectors, at) * get(factors, column)
            for d in range(min(band, size - 1 - k), 0, -1):
                solved = solved - get(factors, column + d) * get(vectors, at + d)
            put(vectors, at, solved)


@inner
def diagonalise(matrix: ndarray, vectors: ndarray, size: int) -> None:
    """Make a symmetric matrix diagonal, largest first, and turn the rows of `vectors` with it.

    This is Jacobi's method, which finishes in a sweep or two when it starts near the answer.
    """
    trace = splat(0.0)
    for a in range(size):
        trace = trace + get(matrix, a * size + a)
    for _ in range(30):
        turned = False
        for a in range(size):
            for b in range(a):
                gap = get(matrix, b * size + b) - get(matrix, a * size + a)
                excess = magnitude(get(matrix, a * size + b)) - 1e-9 * gap - 1e-16 * trace
                turns = where_positive(excess, splat(1.0), splat(0.0))
                turns = where_positive(0.0 - gap - 1e-16 * trace, splat(1.0), turns)
                if total(turns):
                    _turn(matrix, vectors, size, a, b, turns)
                    turned = True
        if not turned:
            return


@inner
def _turn(matrix: ndarray, vectors: ndarray, size: int, a: int, b: int, turns: Any) -> None:
    """Clear entry (a, b), by the angle that puts the larger value first. Other lanes stay."""
    first, second = get(matrix, b * size + b), get(matrix, a * size + a)
    gap, cross = first - second, get(matrix, a * size + b)
    radius = root(gap * gap + 4.0 * cross * cross)
    cosine = where_positive(gap, radius + gap, 2.0 * cross)
    sine = where_positive(gap, 2.0 * cross, radius - gap)
    norm = 1.0 / root(cosine * cosine + sine * sine)
    cosine = where_positive(turns, cosine * norm, splat(1.0))
    sine = where_positive(turns, sine * norm, splat(0.0))
    for k in range(size):  # the four entries of the pair itself are set below
        upper, lower = get(matrix, b * size + k), get(matrix, a * size + k)
        _put_both(matrix, size, b, k, cosine * upper + sine * lower)
        _put_both(matrix, size, a, k, cosine * lower - sine * upper)
        upper, lower = get(vectors, b * size + k), get(vectors, a * size + k)
        put(vectors, b * size + k, cosine * upper + sine * lower)
        put(vectors, a * size + k, cosine * lower - sine * upper)
    _put_both(matrix, size, a, b, (1.0 - turns) * cross)
    put(matrix, b * size + b, where_positive(turns, 0.5 * (first + second + radius), first))
    put(matrix, a * size + a, where_positive(turns, 0.5 * (first + second - radius), second))


@inner
def _put_both(matrix: ndarray, size: int, row: int, column: int, block: Any) -> None:
    put(matrix, row * size + column, block)
    put(matrix, column * size + row, block)
