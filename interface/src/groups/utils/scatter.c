  // Equal targets lie side by side. Their run is cut at each multiple of PIECE, and the first thread
  // of a piece combines it. Only a run's first piece goes into y: the others are carried over.
#define VALUE(at, part) x[PARTS * (is_permuted ? (u64)sources[at] : at) + part]
  for (u64 first = (u64)BLOCK * THREADS + THREAD; first < len; first += (u64)BLOCKS * THREADS) {
    const u32 target = targets[first];
    const bool starts_run = first == 0 || targets[first - 1] != target, is_cut = first % PIECE == 0;
    const u64 piece = first / PIECE, end = (piece + 1) * PIECE < len ? (piece + 1) * PIECE : len;
    if (is_cut) carried_targets[piece] = starts_run ? (u32)NOWHERE : target;
    if (target == (u32)NOWHERE || !(starts_run || is_cut)) continue;

    GLOBAL NUMBER* result = starts_run ? y + PARTS * (u64)target : carried + PARTS * piece;
    NUMBER totals[PARTS];
    for (u32 part = 0; part < PARTS; part++) {
      const NUMBER value = VALUE(first, part);
      totals[part] = starts_run ? result[part] : value;
      if (starts_run) { COMBINE(totals[part], value) }
    }
    for (u64 at = first + 1; at < end && targets[at] == target; at++) {
      for (u32 part = 0; part < PARTS; part++) {
        const NUMBER value = VALUE(at, part);
        COMBINE(totals[part], value)
      }
    }
    for (u32 part = 0; part < PARTS; part++) result[part] = totals[part];
  }
