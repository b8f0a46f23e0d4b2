  // Substitution in a triangle of at most LEAF rows, with a thread for each unknown. An upper
  // triangle is a lower one with its rows and columns counted from the end.
#define PLACE(k) (is_lower ? (k) : rows - 1 - (k))
#define WIDTH (THREADS / LEAF)
  SHARED(Number, triangle, LEAF * LEAF);
  SHARED(Number, solved, THREADS);
  const u32 i = THREAD % LEAF, own = THREAD / LEAF;
  for (u32 k = own; k < i && i < rows; k += WIDTH) {
    Number entry = AT(a, PLACE(i), PLACE(k));
    SET(entry, -entry.re, -a_sign * IM(entry))
    triangle[k * LEAF + i] = entry;
  }
  // Intel's compiler for the CPU would negate it ahead of the barriers, and then keep one thread's.
  volatile Number reciprocal = {0};
  reciprocal.re = 1;
  if (!is_unit && i < rows) {
    const Number pivot = AT(a, PLACE(i), PLACE(i));
    // Scaled, since the square of a pivot can overflow.
    const REAL size = fmax(fabs(pivot.re), fabs((REAL)IM(pivot))), re = pivot.re / size, im = IM(pivot) / size;
    SET(reciprocal, re / (re * re + im * im) / size, -a_sign * im / (re * re + im * im) / size)
  }
  for (u64 tile = BLOCK; tile < tile_count; tile += BLOCKS) {
    const u64 j = tile * WIDTH + own;
    const bool is_inside = i < rows && j < columns;
    Number rest = zero;
    if (is_inside) rest = AT(c, PLACE(i), j);
    for (u32 k = 0; k < rows; k++) {
      if (i == k) {
        Number unknown = zero;
        ADD_SCALED(unknown, reciprocal, rest)
        solved[THREAD] = unknown;
      }
      BARRIER;
      if (is_inside && i > k) MULTIPLY_ADD(rest, triangle[k * LEAF + i], solved[own * LEAF + k])
    }
    if (is_inside) AT(c, PLACE(i), j) = solved[THREAD];
    BARRIER;
  }
