"""Functions in 90-digit decimal arithmetic, for fit_polynomials.py to approximate."""

import decimal
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import count

decimal.getcontext().prec = 90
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


def sin(x: Decimal) -> Decimal:
    return cos(x - PI / 2)


def asymptotic(ratio: Callable[[int], Decimal]) -> list[Decimal]:
    """The first terms of a divergent series that starts at 1: enough of them, far out, but not too many."""
    terms = [ONE]
    for n in range(1, 40):
        terms.append(terms[-1] * ratio(n))
    return terms


FAR = 50  # beyond this, asymptotic series are exact enough
EULER = Decimal("0.57721566490153286060651209008240243104215933593992359880576723488486772677766467093694706")


def bessel_series(order: int, sign: int, z: Decimal) -> tuple[Decimal, Decimal]:
    """The two power series in z = x^2 that the Bessel functions are made of; `sign` is 1 for the modified ones.

    The first is I or J over x^order. The second has the same terms, weighted by digammas.
    """
    term, weight, plain, weighted = HALF**order, order * HALF - EULER, Decimal(0), Decimal(0)
    for k in range(1, 200):
        plain, weighted = plain + term, weighted + term * weight
        term, weight = term * sign * z / (4 * k * (k + order)), weight + HALF / k + HALF / (k + order)
    return plain, weighted


def bessel_pair(order: int, sign: int, x: Decimal) -> tuple[Decimal, Decimal]:
    """I and K, or J and Y."""
    first, weighted = (x**order * part for part in bessel_series(order, sign, x * x))
    second = weighted - (x / 2).ln() * first
    return first, (-1) ** order * second + order / x if sign > 0 else -2 / PI * (second + order / x)


def hankel_terms(order: int, x: Decimal) -> list[Decimal]:
    return asymptotic(lambda n: (4 * order**2 - (2 * n - 1) ** 2) / (8 * n * x))


def scaled_i(order: int, x: Decimal) -> Decimal:
    """I(x) * exp(-x) * sqrt(x)."""
    if x > FAR:
        return sum(hankel_terms(order, -x)) / (2 * PI).sqrt()
    return bessel_pair(order, 1, x)[0] * (-x).exp() * x.sqrt()


def scaled_k(order: int, x: Decimal) -> Decimal:
    """K(x) * exp(x) * sqrt(x)."""
    if x > FAR:
        return sum(hankel_terms(order, x)) * (PI / 2).sqrt()
    return bessel_pair(order, 1, x)[1] * x.exp() * x.sqrt()


def hankel(order: int, x: Decimal) -> tuple[Decimal, Decimal]:
    """The P and Q for which J + iY = (P + iQ/x) * exp(i * (x - (2 * order + 1) * pi / 4)) * sqrt(2 / (pi * x))."""
    if x > FAR:
        terms = hankel_terms(order, x)
        return sum(terms[::4]) - sum(terms[2::4]), (sum(terms[1::4]) - sum(terms[3::4])) * x
    (j, y), phase, scale = bessel_pair(order, -1, x), x - (2 * order + 1) * PI / 4, (PI * x / 2).sqrt()
    return (j * cos(phase) + y * sin(phase)) * scale, (y * cos(phase) - j * sin(phase)) * scale * x


def dawson_series(z: Decimal) -> Decimal:
    """dawsn(x) * exp(x^2) / x, where z = x^2."""
    return series(ONE, lambda n: z * (2 * n - 1) / (n * (2 * n + 1)))


def scaled_dawson(z: Decimal) -> Decimal:
    """dawsn(x) * x, where z = x^2."""
    return sum(asymptotic(lambda n: (n - HALF) / z)) / 2 if z > FAR else dawson_series(z) * (-z).exp() * z


def expint_series(x: Decimal) -> Decimal:
    """(expint(x) - Euler's constant - log(x)) / x."""
    return series(ONE, lambda n: x * n / (n + 1) ** 2)


def scaled_expint(x: Decimal) -> Decimal:
    """expint(x) * exp(-x) * x."""
    return sum(asymptotic(lambda n: n / x)) if x > FAR else (EULER + x.ln() + x * expint_series(x)) * (-x).exp() * x


def fresnel_series(odd: int, fourth_power: Decimal) -> Decimal:
    """C(x) / x, or if `odd`, S(x) / x^3."""

    def ratio(n: int) -> Decimal:
        power = 2 * n + odd
        return -PI * PI / 4 * fourth_power * (2 * power - 3) / (power * (power - 1) * (2 * power + 1))

    return series(PI / 6 if odd else ONE, ratio)


def fresnel_envelopes(x: Decimal) -> tuple[Decimal, Decimal]:
    """The F and G for which C + iS = (1 + i) / 2 - (G / x^3 + iF / x) * exp(i * pi * x^2 / 2)."""
    phase = PI * x * x / 2
    if phase > FAR:
        terms = asymptotic(lambda n: (n - HALF) / phase)
        return (sum(terms[::4]) - sum(terms[2::4])) / PI, (sum(terms[1::4]) - sum(terms[3::4])) * x * x / PI
    c, s = HALF - x * fresnel_series(0, x**4), HALF - x**3 * fresnel_series(1, x**4)
    return (s * cos(phase) - c * sin(phase)) * x, (c * cos(phase) + s * sin(phase)) * x**3


def dilogarithm_series(z: Decimal) -> Decimal:
    """(Li2(1 - exp(-u)) - u + u^2 / 4) / u^3, where z = u^2."""
    return sum(b * z ** (n // 2 - 1) / math.factorial(n + 1) for n, b in BERNOULLI)
