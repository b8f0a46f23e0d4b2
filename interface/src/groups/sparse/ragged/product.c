  // A thread takes a row. A slice has its tile's first row, its first value and word, and its sizes.
  const u32 lane = THREAD % HEIGHT;
  for (u64 tile = FIRST_TILE; tile < tile_count; tile += TILE_STEP) {
    const uint4 slice = slices[tile * (THREADS / HEIGHT) + THREAD / HEIGHT];
    if (lane >= (slice.w >> 8 & 0xff)) continue;
    const bool is_wide = slice.w >> 16;
    const u64 first_half = 2 * ((u64)slice.z + HEIGHT) + lane;
    const u32 place = halves[first_half], len = place >> 8;
    GLOBAL const REAL* own = values + PARTS * ((u64)slice.y + lane);
    GLOBAL const u32* wide_gaps = words + slice.z + HEIGHT + HEIGHT / 2 + lane;
    GLOBAL const unsigned short* gaps = halves + first_half + HEIGHT;
    u32 column = words[(u64)slice.z + lane];
    REAL re = 0, im = 0;

    for (u32 first = 0; first < len; first += ROUND) {
      // All the loads of a round start before any is needed.
      u32 gap[ROUND];
      REAL a[PARTS * ROUND], b[PARTS * ROUND];
#pragma unroll
      for (u32 k = 0; k < ROUND; k++) {
        const u32 at = (first + k) * HEIGHT;
        gap[k] = first + k + 1 >= len ? 0 : is_wide ? wide_gaps[at] : gaps[at];
        for (u32 part = 0; part < PARTS; part++) a[PARTS * k + part] = first + k < len ? own[PARTS * at + part] : 0;
      }
#pragma unroll
      for (u32 k = 0; k < ROUND; k++) {
        for (u32 part = 0; part < PARTS; part++) b[PARTS * k + part] = first + k < len ? x[PARTS * (u64)column + part] : 0;
        column += gap[k];
      }
#pragma unroll
      for (u32 k = 0; k < ROUND; k++) ADD_TERM(a + PARTS * k, b + PARTS * k)
    }
    const u64 row = slice.x + (place & 0xff);
    FINISH_ROW
  }
