//! A box of sites, cut along each axis into nearly equal parts for a grid of ranks.

use relama_interface::{Error, Result};

use crate::Owner;

/// Sites and ranks are both numbered with the first axis running fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub extent: u64,
    pub parts: u64,
}

impl Axis {
    /// Where a part starts. The first parts are the longer ones.
    #[inline]
    pub fn start(self, part: u64) -> u64 {
        part * (self.extent / self.parts) + part.min(self.extent % self.parts)
    }

    #[inline]
    pub fn part_of(self, coordinate: u64) -> u64 {
        let (short, long_parts) = (self.extent / self.parts, self.extent % self.parts);
        if coordinate < self.start(long_parts) {
            coordinate / (short + 1)
        } else {
            (coordinate - long_parts) / short
        }
    }
}

impl Grid {
    pub fn new(extents: &[u64], parts: &[usize], ranks: usize) -> Result<Self> {
        if parts.len() != extents.len()
            || parts.iter().try_fold(1_usize, |product, &parts| product.checked_mul(parts))
                != Some(ranks)
        {
            return Err(Error::shape(
                format_args!("a grid of {ranks} ranks in {} dimensions", extents.len()),
                format_args!("{parts:?}"),
            ));
        }
        let sites =
            extents.iter().fold(1, |sites: u128, &extent| sites.saturating_mul(extent.into()));
        Error::check_limit("the number of sites", sites, i64::MAX as u128)?;
        Ok(Self {
            axes: extents
                .iter()
                .zip(parts)
                .map(|(&extent, &parts)| Axis { extent, parts: parts as u64 })
                .collect(),
        })
    }

    /// The parts of each axis that give the largest box the least work, counting a site on a face
    /// that is cut as an eighth of a site more. Among equals it cuts the later axes, whose faces are
    /// contiguous.
    pub fn best_parts(extents: &[u64], ranks: usize) -> Vec<usize> {
        fn search(
            extents: &[u64],
            ranks: usize,
            parts: &mut Vec<usize>,
            best: &mut (f64, Vec<usize>),
        ) {
            if parts.len() < extents.len() {
                for own in (1..=ranks).filter(|own| ranks.is_multiple_of(*own)) {
                    parts.push(own);
                    search(extents, ranks / own, parts, best);
                    parts.pop();
                }
            } else if ranks == 1 {
                let sides = || {
                    extents
                        .iter()
                        .zip(parts.iter())
                        .map(|(&extent, &parts)| (extent.div_ceil(parts as u64) as f64, parts))
                };
                let faces: f64 =
                    sides().filter(|&(_, parts)| parts > 1).map(|(side, _)| 2.0 / side).sum();
                let cost = sides().map(|(side, _)| side).product::<f64>() * (1.0 + faces / 8.0);
                if best.1.is_empty() || cost < best.0 * (1.0 - 1e-12) {
                    *best = (cost, parts.clone());
                }
            }
        }
        let mut best = (0.0, Vec::new());
        search(extents, ranks, &mut Vec::new(), &mut best);
        best.1
    }

    pub fn sites(&self) -> u64 {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    /// The first coordinate and the length of a rank's box, along each axis.
    pub fn sides(&self, rank: usize) -> impl Iterator<Item = (u64, u64)> {
        self.axes.iter().scan(rank as u64, |rest, axis| {
            let part = *rest % axis.parts;
            *rest /= axis.parts;
            Some((axis.start(part), axis.start(part + 1) - axis.start(part)))
        })
    }

    /// The owner of a site, whose coordinates are inside the box.
    #[inline]
    pub fn owner(&self, coordinates: impl IntoIterator<Item = u64>) -> Owner {
        let (mut rank, mut site, mut ranks, mut sites) = (0, 0, 1, 1);
        for (axis, coordinate) in self.axes.iter().zip(coordinates) {
            let part = axis.part_of(coordinate);
            (rank, ranks) = (rank + part * ranks, ranks * axis.parts);
            (site, sites) = (
                site + (coordinate - axis.start(part)) * sites,
                sites * (axis.start(part + 1) - axis.start(part)),
            );
        }
        Owner { rank: rank as usize, site: site as usize }
    }

    /// The coordinates of the site with this global number.
    pub fn coordinates(&self, index: u64) -> impl Iterator<Item = u64> {
        self.axes.iter().scan(index, |rest, axis| {
            Some(std::mem::replace(rest, *rest / axis.extent) % axis.extent)
        })
    }

    /// The global number of one of a rank's sites.
    pub fn global_index(&self, rank: usize, site: usize) -> u64 {
        let (mut index, mut stride, mut rest) = (0, 1, site as u64);
        for (axis, (start, len)) in self.axes.iter().zip(self.sides(rank)) {
            (index, stride, rest) =
                (index + (start + rest % len) * stride, stride * axis.extent, rest / len);
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::Grid;

    #[test]
    fn the_automatic_grid_is_balanced_and_compact() {
        assert_eq!(Grid::best_parts(&[8, 8, 8, 8], 2), [1, 1, 1, 2]);
        assert_eq!(Grid::best_parts(&[9, 8, 8, 8], 3), [3, 1, 1, 1]);
        assert_eq!(Grid::best_parts(&[64, 64], 16), [4, 4]);
        assert_eq!(Grid::best_parts(&[32, 32, 32, 1024], 16), [1, 1, 1, 16]);
        assert_eq!(Grid::best_parts(&[2], 5), [5]);
    }

    #[test]
    fn every_site_has_one_owner_even_with_empty_ranks() {
        let grid = Grid::new(&[7, 2, 5], &[3, 4, 1], 12).unwrap();
        let mut owned = Vec::new();
        for rank in 0..12 {
            for site in 0..grid.sides(rank).map(|(_, len)| len as usize).product() {
                let index = grid.global_index(rank, site);
                assert_eq!(grid.owner(grid.coordinates(index)), crate::Owner { rank, site });
                owned.push(index);
            }
        }
        owned.sort_unstable();
        assert_eq!(owned, Vec::from_iter(0..70));
    }
}
