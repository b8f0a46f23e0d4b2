//! From a file's sites to a rank's array.

use std::io;
use std::ops::Range;

use relama_distribution::{Communicator, FileAccess, SharedFile};
use relama_interface::{Context, Primitive, Result};

use super::odd_sites::OddSites;
use super::{Algorithm, Buffers, Checksum, Cut, Payload, Sites, pieces, total};
use crate::input::Input;
use crate::number::{Endian, Number, Overflow};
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
            let buffers = Buffers::default();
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
                let work = |sites: Range<usize>,
                            to: &mut [P],
                            (own, scratch): &mut (Vec<u8>, _)| {
                    let skipped = sites.start - batch.start;
                    let bytes = if staged.is_empty() {
                        self.fetch(file, sides, sites.clone(), own)
                            .map_err(|source| input.failed(source))?;
                        &own[..]
                    } else {
                        &staged[skipped * self.site_bytes()..][..sites.len() * self.site_bytes()]
                    };
                    self.decode(bytes, to, *is_aosoa, scratch).map_err(|Overflow(at)| {
                        let site = sites.start + at / self.stored_numbers();
                        let start = self.for_each_run(sides, site..site + 1, |site, _| Err(site));
                        let cause =
                            "a number of the site here is too large for f32; read it as f64";
                        input.malformed(self.offset_of(start.err().unwrap_or_default()), cause)
                    })?;
                    Ok(algorithm
                        .map_or([0; 2], |algorithm| self.sum(algorithm, sides, sites, bytes)))
                };
                host.for_each_chunk(&mut chunks, 1, |_, chunk| {
                    let (sites, to, sums) = &mut chunk[0];
                    *sums = buffers.with(|buffers| work(sites.clone(), to, buffers));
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

    fn decode<P: Primitive>(
        &self,
        bytes: &[u8],
        to: &mut [P],
        is_aosoa: bool,
        scratch: &mut [Vec<P>; 2],
    ) -> Result<(), Overflow> {
        let (width, [rows, links]) = (is_aosoa.then_some(self.numbers), scratch);
        let Some(group) = self.reduced else { return self.number.decode_sites(bytes, to, width) };
        rows.resize(bytes.len() / self.number.bytes(), P::default());
        self.number.decode(bytes, rows)?;
        group.complete(rows, links);
        Number(P::TYPE, Endian::NATIVE).decode_sites(bytemuck::cast_slice(links), to, width)
    }
}
