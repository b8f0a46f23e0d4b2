  // A team of 2^shift threads sums each row. Neighbouring threads load neighbours in memory: they
  // have different rows if a lies by columns, and the same row otherwise.
  SHARED(Number, sums, THREADS);
  const u32 team = 1U << shift, height = THREADS >> shift;
  const u32 own = by_columns ? THREAD % height : THREAD >> shift;
  const u32 member = by_columns ? THREAD / height : THREAD % team, spacing = by_columns ? height : 1;
  const u64 down = (rows + height - 1) / height;
  for (u64 tile = BLOCK; tile < tile_count; tile += BLOCKS) {
    const u64 row = tile % down * height + own, piece = tile / down, first = piece * piece_depth;
    const u64 length = depth - first < piece_depth ? depth - first : piece_depth;
    const u64 steps = row < rows ? (length + team - 1 - member) >> shift : 0;
    GLOBAL const Number* entries = &AT(a, row, first + member);
    GLOBAL const Number* elements = &AT(b, first + member, 0);
    const u64 a_step = team * a_across, b_step = team * b_down;
    Number sum = zero;
#pragma unroll 8
    for (u64 step = 0; step < steps; step++) {
      Number entry = entries[step * a_step], element = elements[step * b_step];
      CONJUGATE(a, entry)
      CONJUGATE(b, element)
      MULTIPLY_ADD(sum, entry, element)
    }
    sums[THREAD] = sum;
    BARRIER;
    for (u32 distance = team / 2; distance > 0; distance /= 2) {
      if (member < distance) ADD(sums[THREAD], sums[THREAD + distance * spacing])
      BARRIER;
    }
    if (member == 0 && row < rows) FINISH(row, piece, sums[THREAD])
  }
