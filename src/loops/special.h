// Special functions of one element at a time. Each takes a bounded number of steps, whatever its arguments.
#pragma once

namespace ef::loops::special {

// The regularised incomplete beta function, to about this relative tolerance.
double betainc(double a, double b, double x, double tolerance);
// The sum of (q + k)^-x over k = 0, 1, ...
double zeta(double x, double q, double tolerance);
double polygamma(double order, double x, double tolerance);

// The regularised incomplete gamma functions, for float and double.
template <class T>
struct IncompleteGamma {
  static T lower(T a, T x);
  static T upper(T a, T x);
  static T slope_in_a(T a, T x);
};

}  // namespace ef::loops::special
