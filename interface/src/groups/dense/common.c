// A Number is a real or a complex scalar. `rows` and `columns` are those of the output c.
#if PARTS == 1
  typedef struct { REAL re; } Number;
  const Number zero = {0}, alpha = {alpha_re}, beta = {beta_re};
#define IM(z) 0
#define SET(z, real, imaginary) { (z).re = real; }
#define MULTIPLY_ADD(sum, x, y) { (sum).re = fma((x).re, (y).re, (sum).re); }
#else
  typedef struct { REAL re, im; } Number;
  const Number zero = {0, 0}, alpha = {alpha_re, alpha_im}, beta = {beta_re, beta_im};
#define IM(z) (z).im
#define SET(z, real, imaginary) { (z).re = real; (z).im = imaginary; }
#define MULTIPLY_ADD(sum, x, y) { \
  (sum).re = fma(-(x).im, (y).im, fma((x).re, (y).re, (sum).re)); \
  (sum).im = fma((x).im, (y).re, fma((x).re, (y).im, (sum).im)); \
}
#endif
#define IS_ZERO(z) ((z).re == 0 && IM(z) == 0)
#define ADD(sum, x) SET(sum, (sum).re + (x).re, IM(sum) + IM(x))
// A real factor acts on each part alone, so that 1 makes an exact copy of an infinity too.
#define ADD_SCALED(sum, factor, x) { \
  if (IM(factor) == 0) SET(sum, (sum).re + (factor).re * (x).re, IM(sum) + (factor).re * IM(x)) \
  else MULTIPLY_ADD(sum, factor, x) \
}
// What is stored for entry (i, j) of a matrix. CONJUGATE then makes z that entry.
#define AT(matrix, i, j) \
  ((GLOBAL Number*)matrix##_array)[matrix##_offset + (i) * matrix##_down + (j) * matrix##_across]
#define CONJUGATE(matrix, z) SET(z, (z).re, matrix##_sign * IM(z))
// c(i, j) = alpha * sum + beta * c(i, j), which is not read if beta is 0.
#define FINISH(i, j, sum) { \
  Number total = zero; \
  ADD_SCALED(total, alpha, sum) \
  if (!IS_ZERO(beta)) { const Number old = AT(c, i, j); ADD_SCALED(total, beta, old) } \
  AT(c, i, j) = total; \
}
