// Blocks take the vectors in turn, so that those which share a tile find it in the cache.
// STREAM loads a part of the matrix.
#if MODE == MANY
#define STREAM(pointer) *(pointer)
#define FIRST_TILE (BLOCK / (u32)vectors)
#define TILE_STEP (BLOCKS / (u32)vectors)
  const u32 vector = BLOCK % (u32)vectors;
  GLOBAL const REAL* __restrict__ x = vector == 0 ? x0 : vector == 1 ? x1 : vector == 2 ? x2 : x3;
  GLOBAL REAL* y = vector == 0 ? y0 : vector == 1 ? y1 : vector == 2 ? y2 : y3;
#else
#define STREAM(pointer) LOAD_ONCE(pointer)
#define FIRST_TILE BLOCK
#define TILE_STEP BLOCKS
#endif

// ADD_TERM adds the product of two numbers to the sum (re, im). The rest read and write `row`.
#define RE(array) array[PARTS * row]
#if PARTS == 1
#define IM(array) (REAL)0
#define STORE(real, imaginary) y[row] = real;
#define ADD_TERM(a, b) re = fma((a)[0], (b)[0], re);
#define TIMES_RE(a_re, a_im, b_re, b_im) ((a_re) * (b_re))
#else
#define IM(array) array[2 * row + 1]
#define STORE(real, imaginary) { const REAL first = real, second = imaginary; y[2 * row] = first; y[2 * row + 1] = second; }
#define ADD_TERM(a, b) { \
  re = fma(-(a)[1], (b)[1], fma((a)[0], (b)[0], re)); \
  im = fma((a)[1], (b)[0], fma((a)[0], (b)[1], im)); \
}
#define TIMES_RE(a_re, a_im, b_re, b_im) ((a_re) * (b_re) - (a_im) * (b_im))
#endif
#define TIMES_IM(a_re, a_im, b_re, b_im) ((a_re) * (b_im) + (a_im) * (b_re))

// FINISH_ROW makes the row of y from its sum.
#if MODE == MANY
#define FINISH_ROW STORE(re, im)
#elif MODE == FORM
#define FINISH_ROW { \
  form += TIMES_RE(RE(w), -IM(w), re, im); \
  STORE(adds ? RE(y) + re : re, adds ? IM(y) + im : im) \
}
  if (continues && BLOCK == 0 && THREAD == 0) form = result[result_index];
#elif MODE == SCALED
#define FINISH_ROW { \
  const bool keeps = beta_re != 0 || beta_im != 0; \
  const REAL w_re = keeps ? RE(w) : 0, w_im = keeps ? IM(w) : 0; \
  STORE(TIMES_RE(alpha_re, alpha_im, re, im) + TIMES_RE(beta_re, beta_im, w_re, w_im), \
        TIMES_IM(alpha_re, alpha_im, re, im) + TIMES_IM(beta_re, beta_im, w_re, w_im)) \
}
#else
#define FINISH_ROW { \
  const REAL r_re = (beta_re != 0 ? RE(rhs) : 0) - re, r_im = (beta_re != 0 ? IM(rhs) : 0) - im; \
  const REAL s_re = TIMES_RE(alpha_re, alpha_im, RE(factors), IM(factors)); \
  const REAL s_im = TIMES_IM(alpha_re, alpha_im, RE(factors), IM(factors)); \
  STORE(RE(w) + TIMES_RE(s_re, s_im, r_re, r_im), IM(w) + TIMES_IM(s_re, s_im, r_re, r_im)) \
}
#endif
