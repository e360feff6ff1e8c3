"""Great-circle distance between places given in degrees."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.simd import fma, minimum, select_less, splat, sqrt
from partita.data.advice import THE_ROWS, Advice
from partita.data.positions import row_at
from partita.data.rows import Matrix, Rows, dense
from partita.measures.dense import add_square, fills_by_columns, in_panels
from partita.measures.metric import Metric
from partita.measures.tiles import Pairs

#: The mean radius of the WGS 84 ellipsoid.
EARTH_RADIUS_KM = 6371.0088
_ARCSINE_SERIES = tuple(math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in range(22, -1, -1))
_LATITUDE = re.compile(r"(.*[\W_])?(lat|latitude|latitud|breitengrad)([\W_].*)?", re.IGNORECASE)
_LONGITUDE = re.compile(
    r"(.*[\W_])?(lon|lng|longitude|longitud|längengrad)([\W_].*)?|(.*[\W_])?long", re.IGNORECASE
)


class ArcPairs(NamedTuple):
    """Points on the unit sphere."""

    left: Array
    right: Array


def coordinates_among(names: list[str] | None) -> tuple[int, int] | None:
    """The positions of the one latitude and the one longitude, if the names show them."""
    latitudes, longitudes = (
        [at for at, name in enumerate(names or ()) if pattern.fullmatch(name)]
        for pattern in (_LATITUDE, _LONGITUDE)
    )
    alone = len(latitudes) == len(longitudes) == 1 and latitudes != longitudes
    return (latitudes[0], longitudes[0]) if alone else None


@dataclass(frozen=True, eq=False)
class Haversine(Metric):
    """Kilometres. The columns are latitude and then longitude, unless their names say otherwise."""

    name = "haversine"
    geographic, takes_standardised = True, False
    #: Positions among the columns, or -1 for one that a row lacks.
    latitude: int = 0
    longitude: int = 1

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        if rows.d != 2:
            raise ValueError(
                f"haversine takes two columns, latitude and longitude in degrees, not {rows.d}"
            )
        return cls(*coordinates_among(rows.schema.names) or ())

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        self.require_dense(rows, name)
        for at, most, what in [(self.latitude, 90, "latitude"), (self.longitude, 360, "longitude")]:
            beyond = (np.abs(rows.array[:, at]) > most) & (True if weights is None else weights > 0)
            if beyond.any():
                where = f"{row_at(beyond.argmax())}, {rows.schema.describe(at)} of "
                fault = f" is no {what} in degrees, which lies within ±{most}. Latitude comes first"
                raise ValueError(Advice(where, name, fault))

    def on_columns(self, kept: Array) -> Self:
        places = {column: at for at, column in enumerate(kept.tolist())}
        return type(self)(places.get(self.latitude, -1), places.get(self.longitude, -1))

    def points(self, values: Matrix) -> Matrix:
        angles = np.radians(dense(values), dtype=np.float64)
        north, east = (
            angles[:, at] if at >= 0 else np.zeros(len(angles))
            for at in (self.latitude, self.longitude)
        )
        across = np.cos(north)
        return frozen(
            np.column_stack([across * np.cos(east), across * np.sin(east), np.sin(north)])
        )

    @classmethod
    def flattened(cls, rows: Rows) -> Rows:
        """On a map whose edge lies opposite the places' mean longitude."""
        flat = np.array(rows.array, np.float64)
        east = flat[:, cls.fitted(rows, None).longitude]
        middle = np.angle(np.nansum(np.exp(1j * np.radians(east))), deg=True)
        east[:] = (east - middle + 180) % 360 - 180
        return replace(rows, values=frozen(flat))

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        return ArcPairs(frozen(dense(left)), in_panels(dense(right)))

    def pair_cost(self, points: Matrix) -> float:
        return 40


def _arc(square: Any, pairs: Pairs) -> Any:
    """From the square of its chord, which is twice the sine of half the angle."""
    one, half, quarter = splat(square, 1), splat(square, 0.5), splat(square, 0.25)
    sine = minimum(sqrt(square) * half, one)
    # The series is short up to 1/2. Beyond that, asin x = π/2 − 2 asin √((1 − x) / 2).
    z = select_less(sine, half, square * quarter, (one - sine) * half)
    series = splat(square, 0)
    for coefficient in _ARCSINE_SERIES:
        series = fma(series, z, splat(square, coefficient))
    small = series * sqrt(z)
    angle = select_less(sine, half, small, splat(square, math.pi / 2) - small - small)
    return angle * splat(square, 2 * EARTH_RADIUS_KM)


fills_by_columns(ArcPairs, add_square, _arc)
