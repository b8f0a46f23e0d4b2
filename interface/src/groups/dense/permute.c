  for (u64 tile = BLOCK; tile < tile_count; tile += BLOCKS) {
    const u64 entry = tile * THREADS + THREAD, i = entry % rows, j = entry / rows;
    if (j < columns) {
      Number moved = AT(a, order[i], j);
      CONJUGATE(a, moved)
      AT(c, i, j) = moved;
    }
  }
