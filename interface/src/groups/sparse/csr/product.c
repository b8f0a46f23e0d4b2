  // A block takes a tile. Its threads load the tile's entries in memory order, so row lengths do not
  // matter to the loads, and then a team of threads sums each row. Shared memory is taken from the
  // cache that x needs, so a tile goes in two rounds.
#define ROUND (TILE_ENTRIES / 2)
  SHARED(REAL, products, PARTS * ROUND);
  for (u64 turn = FIRST_TILE; turn < tile_count; turn += TILE_STEP) {
#if PIECES
    const u64 tile = pieces[turn];
#else
    const u64 tile = turn;
#endif
    const u32 first_row = tiles[3 * tile], rows = tiles[3 * tile + 3] - first_row + PIECES;
    const u32 first = tiles[3 * tile + 1], last = rows > 0 ? tiles[3 * tile + 4] : first;
    u32 shift = 0;
    while (rows > 0 && (rows << (shift + 1)) <= THREADS) shift++;
    const u32 team = 1U << shift, member = THREAD & (team - 1);
    const bool has_row = (THREAD >> shift) < rows;
    const u64 own = has_row ? THREAD >> shift : 0, row = PIECES ? tile : tiles[3 * tile + 2] + own;
    const u32 begin = offsets[first_row + own], end = has_row ? offsets[first_row + own + 1] : begin;
    REAL re = 0, im = 0;

    for (u32 base = first; base < last; base += ROUND) {
#pragma unroll
      for (u32 k = 0; k < ROUND / THREADS; k++) {
        const u32 slot = k * THREADS + THREAD;
        const u64 entry = base + slot < last ? base + slot : last - 1, column = STREAM(indexes + entry);
#if PARTS == 1
        products[slot] = STREAM(values + entry) * x[column];
#else
        const REAL a = values[2 * entry], b = values[2 * entry + 1];
        products[slot] = a * x[2 * column] - b * x[2 * column + 1];
        products[ROUND + slot] = a * x[2 * column + 1] + b * x[2 * column];
#endif
      }
      BARRIER;
      const u32 stop = end < base + ROUND ? end : base + ROUND;
      for (u32 entry = (begin > base ? begin : base) + member; entry < stop; entry += team) {
        re += products[entry - base];
#if PARTS == 2
        im += products[ROUND + entry - base];
#endif
      }
      BARRIER;
    }
#if !PIECES
    // The tiles before the end of a long row are its other pieces.
    const u32 earlier = has_row && begin < first ? (first - begin) / TILE_ENTRIES : 0;
    for (u32 k = THREAD; k < earlier; k += THREADS) {
      re += piece_sums[PARTS * (tile - 1 - k)];
      if (PARTS == 2) im += piece_sums[PARTS * (tile - k) - 1];
    }
#endif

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
