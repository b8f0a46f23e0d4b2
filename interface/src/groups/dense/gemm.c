  // A block takes a square tile of c, and each of its 16 x 16 threads keeps SIDE x SIDE sums in
  // registers. Slabs of a and b pass through shared memory, and the next ones are loaded while
  // these are multiplied.
#define TILE (16 * SIDE)
#define LOADS (TILE * SLAB / THREADS)
#define PITCH (TILE + RUN)
  // A thread's entries come in runs of 16 bytes, which is one load from shared memory.
#define OWN(thread, k) ((k) / RUN * (16 * RUN) + (thread) * RUN + (k) % RUN)
  SHARED(Number, left, SLAB * PITCH);
  SHARED(Number, right, SLAB * PITCH);
  const u32 x = THREAD % 16, y = THREAD / 16;
  // Neighbouring threads load neighbours in memory, whichever way an operand lies.
  const bool a_along = a_down == 1, b_along = b_across == 1;
  const u32 a_i = a_along ? THREAD % TILE : THREAD / SLAB, a_k = a_along ? THREAD / TILE : THREAD % SLAB;
  const u32 b_j = b_along ? THREAD % TILE : THREAD / SLAB, b_k = b_along ? THREAD / TILE : THREAD % SLAB;
  const u32 a_di = a_along ? 0 : THREADS / SLAB, a_dk = a_along ? THREADS / TILE : 0;
  const u32 b_dj = b_along ? 0 : THREADS / SLAB, b_dk = b_along ? THREADS / TILE : 0;
  const u64 a_step = a_di * a_down + a_dk * a_across, b_step = b_dk * b_down + b_dj * b_across;
  const u64 down = (rows + TILE - 1) / TILE, across = (columns + TILE - 1) / TILE;

  for (u64 tile = BLOCK; tile < tile_count; tile += BLOCKS) {
    const u64 top = tile % down * TILE, edge = tile / down % across * TILE, piece = tile / down / across;
    const u32 height = rows - top < TILE ? rows - top : TILE;
    const u32 width = columns - edge < TILE ? columns - edge : TILE;
    const u64 first = piece * piece_depth;
    const i64 length = depth - first < piece_depth ? depth - first : piece_depth;
    GLOBAL const Number* a_next = &AT(a, top + a_i, first + a_k);
    GLOBAL const Number* b_next = &AT(b, first + b_k, edge + b_j);
    Number sums[SIDE][SIDE];
#pragma unroll
    for (u32 k = 0; k < SIDE * SIDE; k++) sums[k / SIDE][k % SIDE] = zero;

    // The first round only loads, and the last only multiplies.
    for (i64 rest = length; rest > -SLAB; rest -= SLAB) {
      const u32 slab = rest > SLAB ? SLAB : rest > 0 ? rest : 0;
      Number a_loaded[LOADS], b_loaded[LOADS];
#pragma unroll
      for (u32 l = 0; l < LOADS; l++) {
        a_loaded[l] = b_loaded[l] = zero;
        if (a_i + l * a_di < height && a_k + l * a_dk < slab) a_loaded[l] = a_next[l * a_step];
        if (b_j + l * b_dj < width && b_k + l * b_dk < slab) b_loaded[l] = b_next[l * b_step];
      }
      a_next += SLAB * a_across;
      b_next += SLAB * b_down;
      if (rest != length) {
#pragma unroll
        for (u32 k = 0; k < SLAB; k++) {
          Number column[SIDE], row[SIDE];
#pragma unroll
          for (u32 i = 0; i < SIDE; i++) {
            column[i] = left[k * PITCH + OWN(x, i)];
            row[i] = right[k * PITCH + OWN(y, i)];
          }
#pragma unroll
          for (u32 e = 0; e < SIDE * SIDE; e++) MULTIPLY_ADD(sums[e / SIDE][e % SIDE], column[e % SIDE], row[e / SIDE])
        }
      }
      BARRIER;
#pragma unroll
      for (u32 l = 0; l < LOADS; l++) {
        CONJUGATE(a, a_loaded[l])
        CONJUGATE(b, b_loaded[l])
        left[(a_k + l * a_dk) * PITCH + a_i + l * a_di] = a_loaded[l];
        right[(b_k + l * b_dk) * PITCH + b_j + l * b_dj] = b_loaded[l];
      }
      BARRIER;
    }

#pragma unroll
    for (u32 e = 0; e < SIDE * SIDE; e++) {
      const u32 i = OWN(x, e % SIDE), j = OWN(y, e / SIDE);
      if (i < height && j < width) FINISH(top + i, piece * columns + edge + j, sums[e / SIDE][e % SIDE])
    }
  }
