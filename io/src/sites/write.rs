//! From a rank's array to a file's sites.

use std::ops::Range;

use relama_distribution::SharedFile;
use relama_interface::array::row_sites;
use relama_interface::{Context, Error, Primitive, Result};

use super::{Algorithm, Buffers, Checksum, Cut, Payload, Sites, pieces, total};
use crate::progress;
use crate::shared_output::Output;

impl Payload {
    /// Appends all ranks' boxes, and gives their checksum. It is collective.
    pub fn write<P: Primitive>(
        mut self,
        output: &mut Output,
        local: &Sites<&[P]>,
        algorithm: Option<Algorithm>,
        host: &Context,
    ) -> Result<Option<Checksum>> {
        self.offset = output.end;
        let write = |output: &Output, file: &SharedFile, _| {
            let (cut, sides) = (Cut::new(&self, local)?, &local.sides);
            if P::TYPE != self.number.0 && !self.number.0.is_real() {
                let [from, to] = [P::TYPE, self.number.0].map(|kind| kind.name());
                return Err(Error::invalid(format_args!("{from} cannot be stored as {to}")));
            }
            let (mut checksum, mut bytes) = (algorithm.map(Checksum::new), Vec::new());
            let buffers = Buffers::default();
            for batch in cut.batches() {
                bytes.resize(batch.len() * self.site_bytes(), 0);
                let places = bytes.chunks_mut(cut.chunk_sites * self.site_bytes());
                let chunks = pieces(batch.clone(), cut.chunk_sites).zip(places);
                let mut chunks = Vec::from_iter(chunks.map(|(sites, to)| (sites, to, Ok([0; 2]))));
                host.for_each_chunk(&mut chunks, 1, |_, chunk| {
                    let (sites, bytes, sums) = &mut chunk[0];
                    let encoded = buffers.with(|numbers| {
                        collect(local, sites.clone(), self.numbers, numbers);
                        self.encode(numbers, bytes)
                    });
                    let sum = |algorithm| self.sum(algorithm, sides, sites.clone(), bytes);
                    *sums = encoded.map(|()| algorithm.map_or([0; 2], sum));
                });
                for (.., sums) in chunks {
                    let path = output.path.display();
                    let sums = sums.map_err(|cause| Error::invalid(format!("{path}: {cause}")))?;
                    checksum.iter_mut().for_each(|checksum| checksum.join(sums));
                }
                self.for_each_run(sides, batch, |first, at| {
                    file.write_at(self.offset_of(first), &bytes[at])
                })
                .map_err(|source| output.failed(source))?;
                progress::advance(bytes.len());
            }
            Ok(checksum)
        };
        let own = output.append_shared(self.bytes() as u64, write)?;
        let written =
            output.ranks.sum(local.sides.iter().map(|s| s.len() as u64).product::<u64>())?;
        if self.offset_of(written) != output.end {
            let expected = format!("boxes that fill {:?}", self.extents);
            return Err(Error::shape(expected, format_args!("{written} sites")));
        }
        total(own, &output.ranks)
    }

    fn encode<P: Primitive>(
        &self,
        numbers: &mut Vec<P>,
        bytes: &mut [u8],
    ) -> Result<(), &'static str> {
        if let Some(group) = self.reduced {
            let refusal = "a link is not special unitary, so its last row cannot be left out";
            group.reduce(numbers).ok_or(refusal)?;
        }
        self.number.encode(numbers, bytes).map_err(|_| "a number is too large for f32; write f64")
    }
}

/// Sets `numbers` to those of some sites, one site after another.
fn collect<P: Primitive>(
    local: &Sites<&[P]>,
    sites: Range<usize>,
    width: usize,
    numbers: &mut Vec<P>,
) {
    numbers.clear();
    if !local.is_aosoa {
        return numbers.extend_from_slice(&local.numbers[sites.start * width..sites.end * width]);
    }
    let lanes = row_sites::<P>();
    for site in sites {
        let rows = &local.numbers[site / lanes * lanes * width..][..lanes * width];
        numbers.extend(rows.chunks_exact(lanes).map(|row| row[site % lanes]));
    }
}
