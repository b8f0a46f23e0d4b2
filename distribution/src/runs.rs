//! Lists of indexes that are mostly consecutive.

use std::borrow::Cow;
use std::ops::Range;

/// Indexes, as the first and the length of each stretch of consecutive ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runs(pub Vec<[usize; 2]>);

impl Runs {
    pub fn len(&self) -> usize {
        self.0.iter().map(|[_, len]| len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|&[first, len]| first..first + len)
    }

    pub fn ends_at(&self, index: usize) -> bool {
        self.0.last().is_some_and(|[first, len]| first + len == index)
    }

    /// The same stretches, end to end from 0.
    pub fn packed(&self) -> Self {
        let next = |end: &mut usize, &[_, len]: &[usize; 2]| {
            Some([std::mem::replace(end, *end + len), len])
        };
        Self(self.0.iter().scan(0, next).collect())
    }

    /// The parts of rising runs that lie in `range`, each with its start among the `partners`.
    pub fn within<'a>(
        &'a self,
        range: Range<usize>,
        partners: &'a Self,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        let skipped = self.0.partition_point(|[first, len]| first + len <= range.start);
        let pairs = self.0[skipped..].iter().zip(&partners.0[skipped..]);
        pairs.take_while(move |([first, _], _)| *first < range.end).map(
            move |(&[first, len], [partner, _])| {
                let start = first.max(range.start);
                (start..range.end.min(first + len), partner + start - first)
            },
        )
    }
}

/// The values that one rank has for sites of this one.
pub struct Delivery<'a, T: Clone> {
    pub(crate) sites: &'a Runs,
    /// Where those of each run are among the values.
    pub(crate) places: Cow<'a, Runs>,
    pub(crate) values: Cow<'a, [T]>,
}

impl<T: Copy> Delivery<'_, T> {
    /// Each site and its value, in the order of the sender's list.
    pub fn iter(&self) -> impl Iterator<Item = (usize, T)> {
        let run = |(&[site, len], &[place, _]): (&[usize; 2], &[usize; 2])| {
            (site..).zip(self.values[place..][..len].iter().copied())
        };
        self.sites.0.iter().zip(&self.places.0).flat_map(run)
    }

    /// The same for a range of sites, if they rise in the sender's list, as those of a box do.
    pub fn within(&self, sites: Range<usize>) -> impl Iterator<Item = (usize, &T)> {
        self.sites
            .within(sites, &self.places)
            .flat_map(|(sites, place)| sites.zip(&self.values[place..]))
    }
}
