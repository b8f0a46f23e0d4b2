//! From a file's sites to a rank's array.

use std::io;
use std::ops::Range;

use relama_distribution::{Communicator, FileAccess, SharedFile};
use relama_interface::array::row_sites;
use relama_interface::{Context, Primitive, Result};

use super::odd_sites::OddSites;
use super::{Algorithm, Checksum, Cut, Payload, Sites, pieces, total};
use crate::input::Input;
use crate::number::Overflow;
use crate::progress;

impl Payload {
    /// Fills each rank's box, and gives the checksum of all the boxes. It is collective.
    pub fn read<P: Primitive>(
        &self,
        input: &Input,
        mut local: Sites<&mut [P]>,
        algorithm: Option<Algorithm>,
        ranks: &Communicator,
        host: &Context,
    ) -> Result<Option<Checksum>> {
        let own = ranks.with_file(&input.path, FileAccess::Read, |file| {
            let cut = Cut::new(self, &local)?;
            let Sites { sides, numbers, is_aosoa } = &mut local;
            let mut places = numbers.chunks_mut(cut.chunk_sites * self.numbers);
            let mut odd_sites = self.is_by_odd_sites.then(|| OddSites::new(self, sides));
            let (mut checksum, mut staged) = (algorithm.map(Checksum::new), Vec::new());
            for batch in cut.batches() {
                // Threads read for themselves where they can.
                let bytes = batch.len() * self.site_bytes();
                let staging = match &mut odd_sites {
                    Some(odd_sites) => odd_sites.fetch(file, batch.clone(), &mut staged),
                    None if file.is_mpi() => self.fetch(file, sides, batch.clone(), &mut staged),
                    None => Ok(()),
                };
                staging.map_err(|source| input.failed(source))?;
                let chunks = pieces(batch.clone(), cut.chunk_sites).zip(&mut places);
                let mut chunks = Vec::from_iter(chunks.map(|(sites, to)| (sites, to, Ok([0; 2]))));
                let work = |sites: Range<usize>, to: &mut [P]| {
                    let (mut own, skipped) = (Vec::new(), sites.start - batch.start);
                    let bytes = if staged.is_empty() {
                        self.fetch(file, sides, sites.clone(), &mut own)
                            .map_err(|source| input.failed(source))?;
                        &own
                    } else {
                        &staged[skipped * self.site_bytes()..][..sites.len() * self.site_bytes()]
                    };
                    let numbers = self.decode(bytes).map_err(|Overflow(at)| {
                        let site = sites.start + at / self.stored_numbers();
                        let start = self.for_each_run(sides, site..site + 1, |site, _| Err(site));
                        let cause =
                            "a number of the site here is too large for f32; read it as f64";
                        input.malformed(self.offset_of(start.err().unwrap_or_default()), cause)
                    })?;
                    match is_aosoa {
                        true => spread(&numbers, to, self.numbers),
                        false => to[..numbers.len()].copy_from_slice(&numbers),
                    }
                    Ok(algorithm
                        .map_or([0; 2], |algorithm| self.sum(algorithm, sides, sites, bytes)))
                };
                host.for_each_chunk(&mut chunks, 1, |_, chunk| {
                    let (sites, to, sums) = &mut chunk[0];
                    *sums = work(sites.clone(), to);
                });
                for (.., sums) in chunks {
                    let sums: [u32; 2] = sums?;
                    checksum.iter_mut().for_each(|checksum| checksum.join(sums));
                }
                progress::advance(bytes);
            }
            Ok(checksum)
        })?;
        total(own, ranks)
    }

    fn fetch(
        &self,
        file: &SharedFile,
        sides: &[Range<usize>],
        sites: Range<usize>,
        bytes: &mut Vec<u8>,
    ) -> io::Result<()> {
        bytes.resize(sites.len() * self.site_bytes(), 0);
        self.for_each_run(sides, sites, |first, at| {
            file.read_at(self.offset_of(first), &mut bytes[at])
        })
    }

    fn decode<P: Primitive>(&self, bytes: &[u8]) -> Result<Vec<P>, Overflow> {
        let mut numbers = bytemuck::zeroed_vec(bytes.len() / self.number.bytes());
        self.number.decode(bytes, &mut numbers)?;
        Ok(match self.reduced {
            Some(group) => group.complete(&numbers),
            None => numbers,
        })
    }
}

/// Copies sites of `width` numbers each into an AoSoA array.
fn spread<P: Primitive>(numbers: &[P], array: &mut [P], width: usize) {
    let lanes = row_sites::<P>();
    for (rows, sites) in array.chunks_exact_mut(lanes * width).zip(numbers.chunks(lanes * width)) {
        for (lane, site) in (0..lanes).zip(sites.chunks_exact(width)) {
            rows.chunks_exact_mut(lanes).zip(site).for_each(|(row, number)| row[lane] = *number);
        }
    }
}
