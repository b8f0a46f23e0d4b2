// FINISH_ROW stores the sum (re, im) of `row`, and adds its share to the form.
#if WITH_FORM && PARTS == 1
#define FINISH_ROW { y[row] = adds ? y[row] + re : re; form += w[row] * re; }
#elif WITH_FORM
#define FINISH_ROW { \
  y[2 * row] = adds ? y[2 * row] + re : re; \
  y[2 * row + 1] = adds ? y[2 * row + 1] + im : im; \
  form += w[2 * row] * re + w[2 * row + 1] * im; \
}
#elif PARTS == 1
#define FINISH_ROW { y[row] = beta_re == 0 ? alpha_re * re : alpha_re * re + beta_re * y[row]; }
#else
#define FINISH_ROW { \
  const bool keeps = beta_re != 0 || beta_im != 0; \
  const REAL old_re = keeps ? y[2 * row] : 0, old_im = keeps ? y[2 * row + 1] : 0; \
  y[2 * row] = alpha_re * re - alpha_im * im + (beta_re * old_re - beta_im * old_im); \
  y[2 * row + 1] = alpha_re * im + alpha_im * re + (beta_re * old_im + beta_im * old_re); \
}
#endif
#if WITH_FORM
  if (continues && BLOCK == 0 && THREAD == 0) form = result[result_index];
#endif
