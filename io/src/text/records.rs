//! Parsing blocks of lines in parallel, and handing their records over in the file's order.

use std::io;

use rayon::prelude::*;
use relama_interface::{Error, Result};

use super::{Cursor, Parsed, Source};

/// A block's text and records stay in a core's cache.
const BLOCK_BYTES: u64 = 1 << 17;
/// Bounds the buffers. One thread reads and hands over, and it cannot feed more.
const MOST_BLOCKS: usize = 64;

/// Why a record was not taken.
pub enum Refusal {
    /// Something is wrong with its line.
    Line(String),
    /// Anything else.
    Other(Error),
}

/// Gives `take` the `count` records that the rest of `source` must hold, `lines` lines into the
/// file, or without a count all that it does, and returns their number. `parse` reads one record to the end of its line. The error is the file's first.
pub fn read_records<R: Copy + Send>(
    source: &mut Source,
    mut lines: u64,
    count: Option<u64>,
    parse: impl Fn(&mut Cursor) -> Parsed<R> + Sync,
    mut take: impl FnMut(R) -> Result<(), Refusal> + Send,
) -> Result<u64> {
    let most = count.unwrap_or(u64::MAX);
    let (mut taken, mut ended, mut last_line) = (0, false, lines.max(1));
    // Empties a batch of parsed blocks and fills it with new text.
    let mut turn_over = |batch: &mut [Block<R>]| {
        for block in batch {
            for (index, &record) in block.records.iter().enumerate() {
                let outcome = if taken < most { take(record) } else { Err(surplus(most)) };
                outcome.map_err(|refusal| match refusal {
                    Refusal::Line(cause) => source.malformed(lines + block.line_of(index), cause),
                    Refusal::Other(error) => error,
                })?;
                taken += 1;
            }
            lines += block.lines;
            match block.fault.take() {
                Some(Fault::Text(cause)) => return Err(source.malformed(lines + 1, cause)),
                Some(Fault::Read(error)) => return Err(source.unreadable(lines + 1, error)),
                None => {}
            }
            if let Some(&last) = block.text.last() {
                last_line = lines + u64::from(last != b'\n');
            }
            block.text.clear();
            if !ended {
                block.fault =
                    source.read_lines(&mut block.text, BLOCK_BYTES).err().map(Fault::Read);
                ended = block.fault.is_some() || (block.text.len() as u64) < BLOCK_BYTES;
            }
        }
        Ok(ended)
    };

    let width = (4 * rayon::current_num_threads()).min(MOST_BLOCKS);
    let [mut fresh, mut parsed] = [(); 2].map(|_| Vec::from_iter((0..width).map(|_| Block::new())));
    if turn_over(&mut fresh)? && fresh[1].text.is_empty() {
        // Waking other threads would take longer than a single block does.
        fresh[0].parse(&parse);
        turn_over(&mut fresh)?;
    } else {
        // The scope moves this loop onto the pool once, and not for each batch.
        rayon::scope(|_| {
            while fresh.iter().chain(&parsed).any(Block::is_pending) {
                let parse_all =
                    || fresh.par_iter_mut().with_max_len(1).for_each(|block| block.parse(&parse));
                rayon::join(|| turn_over(&mut parsed), parse_all).0?;
                std::mem::swap(&mut fresh, &mut parsed);
            }
            Ok::<_, Error>(())
        })?;
    }
    if let Some(count) = count.filter(|&count| taken < count) {
        let cause = format!("the file is truncated: it ends after {taken} of {count} entries");
        return Err(source.malformed(last_line, cause));
    }
    Ok(taken)
}

#[cold]
fn surplus(count: u64) -> Refusal {
    Refusal::Line(format!("there are more entries than the {count} that the header declares"))
}

/// Whole lines, and what they hold up to their first fault.
struct Block<R> {
    text: Vec<u8>,
    records: Vec<R>,
    /// The line ends before the fault, or in all.
    lines: u64,
    fault: Option<Fault>,
}

enum Fault {
    Text(String),
    Read(io::Error),
}

impl<R> Block<R> {
    fn new() -> Self {
        Self { text: Vec::new(), records: Vec::new(), lines: 0, fault: None }
    }

    fn is_pending(&self) -> bool {
        !self.text.is_empty() || self.fault.is_some()
    }

    fn parse(&mut self, parse: &impl Fn(&mut Cursor) -> Parsed<R>) {
        // A local list, since neighbouring blocks share cache lines.
        let mut records = std::mem::take(&mut self.records);
        records.clear();
        let mut cursor = Cursor::new(&self.text);
        while cursor.next_record() {
            match parse(&mut cursor) {
                Ok(record) => records.push(record),
                Err(cause) => {
                    self.fault = Some(Fault::Text(cause));
                    break;
                }
            }
        }
        (self.records, self.lines) = (records, cursor.lines);
    }

    /// The line of a record, counted from 1 in this block.
    #[cold]
    fn line_of(&self, record: usize) -> u64 {
        let mut cursor = Cursor::new(&self.text);
        for _ in 0..=record {
            cursor.next_record();
            cursor.skip_line();
        }
        cursor.lines + 1
    }
}
