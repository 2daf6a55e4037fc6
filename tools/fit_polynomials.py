"""Writes src/loops/fits.h, the polynomials behind the vector maths. Run `make format` afterwards.

Each function is evaluated in decimal arithmetic at Chebyshev nodes, and its series is cut where the terms stop
mattering to a float or a double.
"""

import decimal
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import count
from pathlib import Path

decimal.getcontext().prec = 90
NODES = 64
ONE, HALF = Decimal(1), Decimal("0.5")


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of the terms that start at `first`, where term n is `ratio(n)` times the one before."""
    total = term = first
    n = 0
    while abs(term) > abs(total) * Decimal("1e-85"):
        n += 1
        term *= ratio(n)
        total += term
    return total


def atan(x: Decimal) -> Decimal:
    return series(x, lambda n: -x * x * (2 * n - 1) / (2 * n + 1))


def asin(x: Decimal) -> Decimal:
    return series(x, lambda n: x * x * (2 * n - 1) ** 2 / (2 * n * (2 * n + 1)))


PI = 6 * asin(HALF)


def cos(x: Decimal) -> Decimal:
    return series(ONE, lambda n: -x * x / (2 * n * (2 * n - 1)))


def erfcx(x: Decimal) -> Decimal:
    """exp(x^2) * erfc(x)."""
    if x < 8:
        return (x * x).exp() - series(2 * x / PI.sqrt(), lambda n: 2 * x * x / (2 * n + 1))
    fraction = x
    for n in range(200, 0, -1):
        fraction = x + n * HALF / fraction
    return 1 / (fraction * PI.sqrt())


def erf(x: Decimal) -> Decimal:
    return 1 - erfcx(x) * (-x * x).exp()


def erfinv_ratio(w: Decimal) -> Decimal:
    """erfinv(x) / x, where w = -log(1 - x^2). Newton's method, on the logarithm of erfc."""
    x = (1 - (-w).exp()).sqrt()
    goal, y = -w - (1 + x).ln(), w.sqrt()
    for _ in range(10):
        scaled = erfcx(y)
        y += (scaled.ln() - y * y - goal) * scaled * PI.sqrt() / 2
    return y / x


def even_bernoulli_numbers() -> Iterator[Decimal]:
    numbers = [Fraction(1)]
    for m in count(1):
        numbers.append(-sum(math.comb(m + 1, k) * number for k, number in enumerate(numbers)) / Fraction(m + 1))
        if m % 2 == 0:
            yield Decimal(numbers[-1].numerator) / numbers[-1].denominator


BERNOULLI = list(zip(range(2, 42, 2), even_bernoulli_numbers(), strict=False))
SHIFT = 60  # the asymptotic series are taken this far out


def stirling(x: Decimal) -> Decimal:
    return (x - HALF) * x.ln() - x + (2 * PI).ln() / 2


def lgamma(x: Decimal) -> Decimal:
    far = x + SHIFT
    correction = sum(b / (n * (n - 1) * far ** (n - 1)) for n, b in BERNOULLI)
    return stirling(far) + correction - math.prod((x + k for k in range(SHIFT)), start=ONE).ln()


def digamma(x: Decimal) -> Decimal:
    far = x + SHIFT
    return far.ln() - HALF / far - sum(b / (n * far**n) for n, b in BERNOULLI) - sum(1 / (x + k) for k in range(SHIFT))


DIGAMMA_ROOT = Decimal("1.461632144968362341262659542325721328468196204")


def of_square(function: Callable[[Decimal], Decimal]) -> Callable[[Decimal], Decimal]:
    return lambda z: function(z.sqrt())


def of_inverse_square(function: Callable[[Decimal], Decimal]) -> Callable[[Decimal], Decimal]:
    return lambda z: function(1 / z.sqrt())


def erfc_factor(t: Decimal) -> Decimal:
    x = 3 * (1 + t) / (1 - t)
    return erfcx(x) * (x + HALF)


# Name: what it approximates; the function; its interval; the centre; and the error allowed, in units of rounding.
FITS = {
    "Atan": ("(atan(x) - x) / x^3, in x^2", of_square(lambda x: (atan(x) - x) / x**3), 0, 0.172, 0, 2),
    "Asin": ("(asin(x) - x) / x^3, in x^2", of_square(lambda x: (asin(x) - x) / x**3), 0, 0.25, 0, 1),
    "Erf": ("erf(x) / x - 1, in x^2", of_square(lambda x: erf(x) / x - 1), 0, 1, 0, 0.3),
    "ErfTail": ("log(erfc(x)) + x^2", lambda x: erfcx(x).ln(), 1, 6, 2.5, 2),
    "Erfc": ("erfc(x) * exp(x^2) * (x + 1/2), in (x - 3) / (x + 3)", erfc_factor, -1, 0.82, 0, 0.2),
    "Erfinv": ("erfinv(x) / x, in w = -log(1 - x^2)", erfinv_ratio, 0, 6.25, 3, 0.4),
    "ErfinvTail": ("erfinv(x) / x, in sqrt(w)", lambda root: erfinv_ratio(root * root), 2.5, 5, 3.75, 1),
    "ErfinvFarTail": (
        "erfinv(x) / (x * sqrt(w)), in log(w)",
        lambda u: erfinv_ratio(u.exp()) / (u / 2).exp(),
        3.2,
        6.65,
        5,
        0.4,
    ),
    "Lgamma": ("lgamma(x) / ((x - 1) * (x - 2))", lambda x: lgamma(x) / ((x - 1) * (x - 2)), 1, 3, 2, 0.2),
    "Stirling": (
        "x times what Stirling's formula leaves of lgamma(x), in 1 / x^2",
        of_inverse_square(lambda x: (lgamma(x) - stirling(x)) * x),
        0,
        1 / 9,
        0,
        0.5,
    ),
    "Digamma": ("digamma(x) / (x - its root)", lambda x: digamma(x) / (x - DIGAMMA_ROOT), 1, 3, 2, 0.3),
    "DigammaTail": (
        "(log(x) - 1 / 2x - digamma(x)) * x^2, in 1 / x^2",
        of_inverse_square(lambda x: (x.ln() - HALF / x - digamma(x)) * x * x),
        0,
        1 / 9,
        0,
        2,
    ),
}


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
    return f"{comment}\ninline constexpr Fit k{name}{{{centre}, {', '.join(lists)}}};\n"


HEADER = """// Written by tools/fit_polynomials.py.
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
