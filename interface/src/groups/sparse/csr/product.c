  // A block takes a tile of whole rows. Its threads load the tile's entries in memory order, so
  // row lengths do not matter to the loads, and then a team of threads sums each row.
  SHARED(REAL, products, PARTS * TILE_ENTRIES);
  for (u64 tile = FIRST_TILE; tile < tile_count; tile += TILE_STEP) {
    const u32 first_row = tiles[3 * tile], rows = tiles[3 * tile + 3] - first_row;
    const u32 first = tiles[3 * tile + 1], last = tiles[3 * tile + 4];
    u32 shift = 0;
    while ((rows << (shift + 1)) <= THREADS) shift++;
    const u32 team = 1U << shift, member = THREAD & (team - 1);
    const bool has_row = (THREAD >> shift) < rows;
    const u64 own = has_row ? THREAD >> shift : 0, row = tiles[3 * tile + 2] + own;
    const u32 begin = offsets[first_row + own], end = has_row ? offsets[first_row + own + 1] : begin;
    REAL re = 0, im = 0;

    // Only a single long row has more than one round, and each thread sums its share directly.
    u32 base = first;
    for (; last - base > TILE_ENTRIES; base += TILE_ENTRIES) {
#pragma unroll
      for (u32 k = 0; k < TILE_ENTRIES / THREADS; k++) {
        const u64 entry = base + k * THREADS + THREAD;
        ADD_TERM(values + PARTS * entry, x + PARTS * (u64)indexes[entry])
      }
    }
    for (; base < last; base += TILE_ENTRIES) {
#pragma unroll
      for (u32 k = 0; k < TILE_ENTRIES / THREADS; k++) {
        const u32 slot = k * THREADS + THREAD;
        const u64 entry = base + slot < last ? base + slot : last - 1, column = indexes[entry];
#if PARTS == 1
        products[slot] = values[entry] * x[column];
#else
        const REAL a = values[2 * entry], b = values[2 * entry + 1];
        products[slot] = a * x[2 * column] - b * x[2 * column + 1];
        products[TILE_ENTRIES + slot] = a * x[2 * column + 1] + b * x[2 * column];
#endif
      }
      BARRIER;
      const u32 stop = end < base + TILE_ENTRIES ? end : base + TILE_ENTRIES;
      for (u32 entry = (begin > base ? begin : base) + member; entry < stop; entry += team) {
        re += products[entry - base];
#if PARTS == 2
        im += products[TILE_ENTRIES + entry - base];
#endif
      }
      BARRIER;
    }

    for (u32 distance = team / 2; distance > 0; distance /= 2) {
      products[THREAD] = re;
      products[THREADS + THREAD] = im;
      BARRIER;
      if (member < distance) {
        re += products[THREAD + distance];
        im += products[THREADS + THREAD + distance];
      }
      BARRIER;
    }

    if (has_row && member == 0) FINISH_ROW
  }
