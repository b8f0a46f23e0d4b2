  // a holds the products of the pieces side by side.
  for (u64 tile = BLOCK; tile < tile_count; tile += BLOCKS) {
    const u64 entry = tile * THREADS + THREAD, i = entry % rows, j = entry / rows;
    if (j < columns) {
      Number sum = zero;
#pragma unroll 8
      for (u64 piece = 0; piece < pieces; piece++) {
        const Number term = AT(a, i, piece * columns + j);
        ADD(sum, term)
      }
      FINISH(i, j, sum)
    }
  }
