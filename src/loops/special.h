// Special functions of one element at a time. Each takes a bounded number of steps, whatever its arguments.
#pragma once

namespace ef::loops::special {

// The regularised incomplete beta function, to about this relative tolerance.
double betainc(double a, double b, double x, double tolerance);
// The sum of (q + k)^-x over k = 0, 1, ...
double zeta(double x, double q, double tolerance);
double spence(double x);
double dawsn(double x);
double expint(double x);
double fresnel_cos(double x);
double fresnel_sin(double x);

}  // namespace ef::loops::special
