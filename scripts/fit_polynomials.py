"""Writes src/loops/fits.h, the polynomials behind the vector maths. Run `make format` afterwards.

Each function is evaluated in decimal arithmetic at Chebyshev nodes, and its series is cut where the terms stop
mattering to a float or a double.
"""

from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import exact_functions as exact
from exact_functions import HALF, ONE, PI, cos

NODES = 64


def of_square(function: Callable[[Decimal], Decimal]) -> Callable[[Decimal], Decimal]:
    return lambda z: function(z.sqrt())


def of_inverse_square(function: Callable[[Decimal], Decimal]) -> Callable[[Decimal], Decimal]:
    return lambda z: function(1 / z.sqrt())


def erfc_factor(t: Decimal) -> Decimal:
    x = 3 * (1 + t) / (1 - t)
    return exact.erfcx(x) * (x + HALF)


def fresnel_envelope(which: int) -> Callable[[Decimal], Decimal]:
    return lambda u: exact.fresnel_envelopes(1 / u.sqrt().sqrt())[which]


# Name: what it approximates; the function; its interval; the centre; and the error allowed, in units of rounding.
FITS = {
    "Atan": ("(atan(x) - x) / x^3, in x^2", of_square(lambda x: (exact.atan(x) - x) / x**3), 0, 0.172, 0, 2),
    "Asin": ("(asin(x) - x) / x^3, in x^2", of_square(lambda x: (exact.asin(x) - x) / x**3), 0, 0.25, 0, 1),
    "Erf": ("erf(x) / x - 1, in x^2", of_square(lambda x: exact.erf(x) / x - 1), 0, 1, 0, 0.3),
    "ErfTail": ("log(erfc(x)) + x^2", lambda x: exact.erfcx(x).ln(), 1, 6, 2.5, 2),
    "ErfcNear": ("erfc(x)", lambda x: 1 - exact.erf(x), 1, 4, 2.5, 0.5),
    "Erfc": ("erfc(x) * exp(x^2) * (x + 1/2), in (x - 3) / (x + 3)", erfc_factor, -1, 0.82, 0, 0.2),
    "Erfinv": ("erfinv(x) / x, in w = -log(1 - x^2)", exact.erfinv_ratio, 0, 6.25, 3, 0.4),
    "ErfinvTail": ("erfinv(x) / x, in sqrt(w)", lambda root: exact.erfinv_ratio(root * root), 2.5, 5, 3.75, 1),
    "ErfinvFarTail": (
        "erfinv(x) / (x * sqrt(w)), in log(w)",
        lambda u: exact.erfinv_ratio(u.exp()) / (u / 2).exp(),
        3.2,
        6.65,
        5,
        0.4,
    ),
    "Lgamma": ("lgamma(x) / ((x - 1) * (x - 2))", lambda x: exact.lgamma(x) / ((x - 1) * (x - 2)), 1, 3, 2, 0.2),
    "Stirling": (
        "x times what Stirling's formula leaves of lgamma(x), in 1 / x^2",
        of_inverse_square(lambda x: (exact.lgamma(x) - exact.stirling(x)) * x),
        0,
        1 / 9,
        0,
        0.5,
    ),
    "Digamma": ("digamma(x) / (x - its root)", lambda x: exact.digamma(x) / (x - exact.DIGAMMA_ROOT), 1, 3, 2, 0.3),
    "DigammaTail": (
        "(log(x) - 1 / 2x - digamma(x)) * x^2, in 1 / x^2",
        of_inverse_square(lambda x: (x.ln() - HALF / x - exact.digamma(x)) * x * x),
        0,
        1 / 9,
        0,
        2,
    ),
    "Dawson": ("dawsn(x) * exp(x^2) / x, in x^2", exact.dawson_series, 0, 4, 0, 1),
    "DawsonMiddle": ("dawsn(x) * x", lambda x: exact.scaled_dawson(x * x), 2, 4, 3, 0.5),
    "DawsonTail": ("dawsn(x) * x, in 1 / x^2", lambda u: exact.scaled_dawson(1 / u), 0, 1 / 16, 1 / 32, 0.5),
    "Expint": ("(expint(x) - Euler's constant - log(x)) / x", exact.expint_series, 0, 4, 0, 1),
    "ExpintMiddle": (
        "expint(x) * exp(-x) * x, in 1 / x",
        lambda u: exact.scaled_expint(1 / u),
        1 / 16,
        1 / 4,
        5 / 32,
        1,
    ),
    "ExpintTail": ("expint(x) * exp(-x) * x, in 1 / x", lambda u: exact.scaled_expint(1 / u), 0, 1 / 16, 1 / 32, 1),
    "FresnelCos": ("C(x) / x, in x^4", lambda z: exact.fresnel_series(0, z), 0, 16, 8, 0.3),
    "FresnelSin": ("S(x) / x^3, in x^4", lambda z: exact.fresnel_series(1, z), 0, 16, 8, 0.1),
    "FresnelF": ("The Fresnel envelope f(x) * x, in 1 / x^4", fresnel_envelope(0), 0, 1 / 16, 1 / 32, 1),
    "FresnelG": ("The Fresnel envelope g(x) * x^3, in 1 / x^4", fresnel_envelope(1), 0, 1 / 16, 1 / 32, 4),
    "Dilogarithm": ("(Li2(1 - exp(-u)) - u + u^2 / 4) / u^3, in u^2", exact.dilogarithm_series, 0, 0.5, 0, 0.5),
}


def bessel_fits(n: int) -> dict[str, tuple]:
    """The fits for the Bessel functions of order n."""
    ratio = " / x" * n + ", in x^2"
    return {
        f"I{n}": (f"I{n}(x){ratio}", lambda z: exact.bessel_series(n, 1, z)[0], 0, 64, 0, 0.5),
        f"K{n}": (f"The power series in K{n}(x){ratio}", lambda z: exact.bessel_series(n, 1, z)[1], 0, 4, 0, 0.1),
        f"J{n}": (f"J{n}(x){ratio}", lambda z: exact.bessel_series(n, -1, z)[0], 0, 25, 12.5, 0.1),
        f"Y{n}": (f"The power series in Y{n}(x){ratio}", lambda z: exact.bessel_series(n, -1, z)[1], 0, 25, 12.5, 0.1),
        f"I{n}Tail": (
            f"I{n}(x) * exp(-x) * sqrt(x), in 1 / x",
            lambda u: exact.scaled_i(n, 1 / u),
            0,
            1 / 8,
            1 / 16,
            0.4,
        ),
        f"K{n}Tail": (f"K{n}(x) * exp(x) * sqrt(x), in 1 / x", lambda u: exact.scaled_k(n, 1 / u), 0, 1 / 2, 1 / 4, 1),
        f"P{n}": (
            f"Hankel's P{n}(x), in 1 / x^2",
            of_inverse_square(lambda x: exact.hankel(n, x)[0]),
            0,
            0.04,
            0.02,
            1,
        ),
        f"Q{n}": (
            f"Hankel's Q{n}(x) * x, in 1 / x^2",
            of_inverse_square(lambda x: exact.hankel(n, x)[1]),
            0,
            0.04,
            0.02,
            4,
        ),
    }


FITS |= bessel_fits(0) | bessel_fits(1)


def chebyshev_series(function: Callable[[Decimal], Decimal], low: Decimal, high: Decimal) -> list[Decimal]:
    terms = [Decimal(0)] * NODES
    for node in range(NODES):
        t = cos(PI * (node + HALF) / NODES)
        value = function((low + high + t * (high - low)) / 2) * 2 / NODES
        before, current = t, ONE
        for degree in range(NODES):
            terms[degree] += value * current
            before, current = current, 2 * t * current - before
    return [terms[0] / 2, *terms[1:]]


def powers(terms: list[Decimal], slope: Decimal, offset: Decimal) -> list[Decimal]:
    """The coefficients, in u, of a Chebyshev series in slope * u + offset."""
    zeros = [Decimal(0)] * len(terms)
    total, before, current = zeros, [offset, slope, *zeros[2:]], [ONE, *zeros[1:]]
    for term in terms:
        total = [t + term * c for t, c in zip(total, current, strict=True)]
        triples = zip([Decimal(0), *current], current, before, strict=False)
        before, current = current, [2 * (slope * lower + offset * c) - b for lower, c, b in triples]
    return total


def declaration(name: str) -> str:
    meaning, function, *numbers = FITS[name]
    low, high, centre, allowed = map(Decimal, numbers)
    terms = chebyshev_series(function, low, high)
    lists = []
    for bits in (24, 53):
        kept = min(n for n in range(NODES) if sum(map(abs, terms[n:])) < allowed / 2**bits)
        found = powers(terms[:kept], 2 / (high - low), (2 * centre - low - high) / (high - low))
        lists.append(f"std::array{{{', '.join(f'{float(c):.{9 if bits == 24 else 16}e}' for c in found)}}}")
    comment = f"// {meaning}, from {low:.3g} to {high:.3g}."
    return f"{comment}\ninline constexpr Fit k{name}{{{float(centre)}, {', '.join(lists)}}};\n"


HEADER = """// Written by scripts/fit_polynomials.py.
#pragma once

#include <array>
#include <cstddef>

namespace ef::loops::fits {

// A polynomial in the distance from `centre`, lowest power first, to the precision of a float and of a double.
template <size_t kShort, size_t kLong>
struct Fit {
  constexpr Fit(double centre, std::array<double, kShort> for_float, std::array<double, kLong> for_double)
      : centre(centre), for_float(for_float), for_double(for_double) {}

  double centre;
  std::array<double, kShort> for_float;
  std::array<double, kLong> for_double;
};
"""

if __name__ == "__main__":
    parts = [HEADER, *map(declaration, FITS), "}  // namespace ef::loops::fits\n"]
    (Path(__file__).parents[1] / "src/loops/fits.h").write_text("\n".join(parts))
