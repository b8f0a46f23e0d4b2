//! SAMG data as text: the row starts, the columns and the values, one a line.

use std::ops::Range;
use std::path::PathBuf;

use relama_interface::{Result, Scalar};

use super::Entry;
use super::samg::Header;
use crate::input::Input;
use crate::memory::push;
use crate::text::{Cursor, Parsed, Refusal, Source, read_records};

#[derive(Debug)]
pub struct Text {
    pub header: Header,
    pub path: PathBuf,
    pub is_complex: bool,
}

/// A line, which is parsed before its place in the file is known.
#[derive(Clone, Copy)]
struct Line<T> {
    index: Option<u64>,
    value: T,
    is_complex: bool,
}

impl Text {
    pub fn open(header: Header, input: &Input) -> Result<Self> {
        // Only the lines themselves tell whether they have imaginary parts.
        let start = input.len.saturating_sub(1 << 12);
        let tail = input.bytes(start, input.len - start, "the end")?;
        let mut lines = tail.rsplit(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let last = lines.find(|line| line.first().is_some_and(|&byte| byte != b'%'));
        let is_complex = last.is_some_and(|line| line.iter().any(u8::is_ascii_whitespace));
        Ok(Self { header, path: input.path.clone(), is_complex })
    }

    /// The entries of some rows.
    pub fn entries<T: Scalar>(&self, own: Range<u64>) -> Result<Vec<Entry<T>>> {
        let Header { rows, entries, .. } = self.header;
        let (starts_end, count) =
            entries.map_or((0, rows), |entries| (rows.saturating_add(1), entries));
        let columns_end = starts_end.saturating_add(entries.unwrap_or(0));
        let (mut starts, mut places, mut kept) = (Vec::<u64>::new(), Vec::new(), Vec::new());
        let (mut at, mut row, is_complex) = (0, 0, self.is_complex);
        let (list, refuse) = (&mut kept, |cause| Err(Refusal::Line(cause)));
        let take = move |line: Line<T>| {
            at += 1;
            let within = |range: Range<u64>, what: &str| {
                let (first, last) = (range.start, range.end.saturating_sub(1));
                let index = line.index.filter(|index| range.contains(index));
                index
                    .ok_or_else(|| Refusal::Line(format!("expected {what} from {first} to {last}")))
            };
            if at <= starts_end {
                let end = count.saturating_add(2);
                let least = if at == starts_end {
                    end - 1
                } else {
                    starts.last().map_or(1, |last| last + 1)
                };
                let start = within(least..if at == 1 { 2 } else { end }, "the start of a row")?;
                push(&mut starts, start - 1)
            } else if at <= columns_end {
                let (entry, column) = (at - 1 - starts_end, within(1..starts_end, "a column")? - 1);
                while starts[row + 1] <= entry {
                    row += 1;
                }
                match own.contains(&(row as u64)) {
                    true => {
                        push(list, (row as u64, column, T::zero())).and(push(&mut places, entry))
                    }
                    false => Ok(()),
                }
            } else if line.is_complex != is_complex {
                return refuse("some values have an imaginary part, and others have none".into());
            } else if entries.is_none() {
                if own.contains(&(at - 1)) { push(list, (at - 1, 0, line.value)) } else { Ok(()) }
            } else {
                // From here on `row` counts the entries that have their values.
                row *= usize::from(at > columns_end + 1);
                if places.get(row) == Some(&(at - 1 - columns_end)) {
                    (list[row].2, row) = (line.value, row + 1);
                }
                Ok(())
            }
            .map_err(Refusal::Other)
        };
        let lines = Some(columns_end.saturating_add(count));
        read_records(&mut Source::open(&self.path)?, 0, lines, parse::<T>, take)?;
        Ok(kept)
    }
}

fn parse<T: Scalar>(cursor: &mut Cursor) -> Parsed<Line<T>> {
    let word = cursor.clone().word();
    let index = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    let re = cursor.real("the value")?;
    let is_complex = T::IS_COMPLEX && cursor.has_word();
    let im = if is_complex { cursor.real("the imaginary part")? } else { Default::default() };
    cursor.end("one number")?;
    Ok(Line { index: index.filter(|_| !is_complex), value: T::from_parts(re, im), is_complex })
}
