  // A thread takes an entry of C, and looks its column up in each row of B that A names.
  const u64 entry = (u64)BLOCK * THREADS + THREAD;
  if (entry >= entries) return;
  u32 row = 0;
  for (u32 end = rows; end - row > 1;) {
    const u32 middle = row + (end - row) / 2;
    if (c_offsets[middle] <= entry) row = middle; else end = middle;
  }
  const u32 column = is_mapped ? map[c_indexes[entry]] : c_indexes[entry];
  NUMBER re = 0, im = 0;
  for (u64 at = a_offsets[row], last = a_offsets[row + 1]; at < last; at++) {
    const u32 middle_row = a_indexes[at];
    u64 found = b_offsets[middle_row];
    u32 len = b_offsets[middle_row + 1] - found;
    if (len == 0) continue;
    for (; len > 1; len -= len / 2) found += b_indexes[found + len / 2] <= column ? len / 2 : 0;
    if (b_indexes[found] != column) continue;
    re = fma(a[PARTS * at], b[PARTS * found], re);
#if PARTS == 2
    re = fma(-a[2 * at + 1], b[2 * found + 1], re);
    im = fma(a[2 * at + 1], b[2 * found], fma(a[2 * at], b[2 * found + 1], im));
#endif
  }
  c[PARTS * entry] += re;
#if PARTS == 2
  c[2 * entry + 1] += im;
#endif
