//! openQCD's order of links. Each odd site, with z running fastest and t slowest, has U_μ(x) and
//! U_μ(x − μ) for μ = t, x, y, z. So a link from an even site is kept at its far end.

use std::io;
use std::ops::Range;

use relama_distribution::SharedFile;

use super::Payload;

/// A box's links, of which at most two time slices are held.
pub struct OddSites<'a> {
    payload: &'a Payload,
    sides: Vec<Range<usize>>,
    /// The x, y and z/2 that the box and its forward neighbours have, in rising order.
    wanted: [Vec<usize>; 3],
    /// The time and the bytes of the slices that have been read, the even time first.
    slices: [(Option<usize>, Vec<u8>); 2],
}

impl<'a> OddSites<'a> {
    pub fn new(payload: &'a Payload, sides: &[Range<usize>]) -> Self {
        let wanted = std::array::from_fn(|axis| {
            let (side, extent) = (&sides[axis], payload.extents[axis]);
            let all = (side.start..=side.end).map(|at| at % extent / if axis == 2 { 2 } else { 1 });
            Vec::from_iter(std::collections::BTreeSet::from_iter(all))
        });
        Self { payload, sides: sides.into(), wanted, slices: Default::default() }
    }

    /// Sets `bytes` to the four links of each of these sites of the box, as ILDG orders them.
    pub fn fetch(
        &mut self,
        file: &SharedFile,
        sites: Range<usize>,
        bytes: &mut Vec<u8>,
    ) -> io::Result<()> {
        let link_bytes = self.payload.site_bytes() / 4;
        bytes.clear();
        for mut rest in sites {
            let site: [usize; 4] = std::array::from_fn(|axis| {
                let (side, all) = (&self.sides[axis], rest);
                rest /= side.len();
                side.start + all % side.len()
            });
            let is_even = site.iter().sum::<usize>() % 2 == 0;
            for mu in 0..4 {
                let mut odd = site;
                if is_even {
                    odd[mu] = (odd[mu] + 1) % self.payload.extents[mu];
                }
                let [x, y, z, t] = odd;
                self.load(file, t)?;
                let held = self.wanted.iter().zip([x, y, z / 2]).fold(0, |held, (wanted, at)| {
                    held * wanted.len() + wanted.partition_point(|&other| other < at)
                });
                let link = 8 * held + 2 * ((mu + 1) % 4) + usize::from(is_even);
                bytes.extend_from_slice(&self.slices[t % 2].1[link * link_bytes..][..link_bytes]);
            }
        }
        Ok(())
    }

    fn load(&mut self, file: &SharedFile, t: usize) -> io::Result<()> {
        let (time, bytes) = &mut self.slices[t % 2];
        if time.replace(t) == Some(t) {
            return Ok(());
        }
        let ([xs, ys, zs], extents) = (&self.wanted, &self.payload.extents);
        let rows =
            xs.iter().flat_map(|x| ys.iter().map(move |y| (t * extents[0] + x) * extents[1] + y));
        let odd =
            Vec::from_iter(rows.flat_map(|row| zs.iter().map(move |z| row * (extents[2] / 2) + z)));
        let site_bytes = 2 * self.payload.site_bytes();
        bytes.resize(odd.len() * site_bytes, 0);
        let mut rest = &mut bytes[..];
        for run in odd.chunk_by(|a, b| a + 1 == *b) {
            let to;
            (to, rest) = rest.split_at_mut(run.len() * site_bytes);
            file.read_at(self.payload.offset_of(2 * run[0] as u64), to)?;
        }
        Ok(())
    }
}
