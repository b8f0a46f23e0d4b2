//! Plans for reaching sites that other ranks own.

use std::sync::Arc;

use bytemuck::Pod;
use relama_interface::ranks::{Halo, Served};
use relama_interface::{Complex, Context, Error, Layout, Result};

use crate::Communicator;

/// Where a site is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    /// The rank that has it.
    pub rank: usize,
    /// Its position there.
    pub site: usize,
}

/// A list of sites for each rank, wherever they are, with the messages that reach them worked out.
///
/// It is a halo plan, a redistribution, and a gather or scatter by global index, all in one. Making
/// and using it are collective.
#[derive(Clone, Debug)]
pub struct Plan {
    communicator: Communicator,
    /// The sites of this rank.
    local_len: usize,
    /// For each rank, the positions in this rank's list of the sites that it owns.
    positions: Vec<Vec<usize>>,
    /// For each rank, the sites of this one that are in its list.
    served: Vec<Vec<usize>>,
}

impl Plan {
    /// The plan for this rank's list, when it has `local_len` sites of its own. Sites may repeat.
    pub fn new(
        communicator: &Communicator,
        local_len: usize,
        list: impl IntoIterator<Item = Owner>,
    ) -> Result<Self> {
        let (mut positions, mut wanted) =
            (vec![Vec::new(); communicator.size()], vec![Vec::new(); communicator.size()]);
        communicator.agree(list.into_iter().enumerate().try_for_each(
            |(position, Owner { rank, site })| {
                communicator.check_rank(rank)?;
                positions[rank].push(position);
                wanted[rank].push(site);
                Ok(())
            },
        ))?;
        let served = communicator.all_to_all(&wanted)?;
        let missing = served.iter().flatten().find(|&&site| site >= local_len);
        communicator.agree(missing.map_or(Ok(()), |site| {
            Err(Error::invalid(format_args!("there is no site {site} among {local_len}")))
        }))?;
        Ok(Self { communicator: communicator.clone(), local_len, positions, served })
    }

    /// The length of this rank's list.
    pub fn len(&self) -> usize {
        self.positions.iter().map(Vec::len).sum()
    }

    /// Whether this rank's list is empty.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values at the sites of this rank's list, where each rank's own are `local`.
    pub fn gather<T: Pod>(&self, local: &[T]) -> Result<Vec<T>> {
        self.check_lens(local.len(), self.len())?;
        self.gather_with(|site| local[site])
    }

    /// The same, where `local` gives the value at one of this rank's sites.
    pub fn gather_with<T: Pod>(&self, local: impl Fn(usize) -> T) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len()];
        self.carry(&self.served, local, &self.positions, |position, value| {
            values[position] = value
        })?;
        Ok(values)
    }

    /// The reverse: sends a value to each site of this rank's list, where `combine` joins it to the
    /// owner's. The values for one site come by rank, and then in the order of that rank's list.
    pub fn scatter<T: Pod>(
        &self,
        values: &[T],
        local: &mut [T],
        combine: impl Fn(&mut T, T),
    ) -> Result<()> {
        self.check_lens(local.len(), values.len())?;
        self.scatter_with(
            |position| values[position],
            |site, value| combine(&mut local[site], value),
        )
    }

    /// The same, where `values` gives the value for a position in the list, and `local` takes one
    /// for a site.
    pub fn scatter_with<T: Pod>(
        &self,
        values: impl Fn(usize) -> T,
        local: impl FnMut(usize, T),
    ) -> Result<()> {
        self.carry(&self.positions, values, &self.served, local)
    }

    /// The plan as a halo exchange of plain arrays, which packs on a device and overlaps with other
    /// work, and the halo's slot for each position in the list.
    pub fn halo(&self, context: &Context) -> Result<(Arc<Halo>, Vec<usize>)> {
        let halo = self.communicator.agree(self.halo_for(
            Layout::Plain { len: self.local_len },
            |_, _| Complex::ONE,
            true,
            context,
        ))?;
        let slots = self.slots(&halo);
        Ok((Arc::new(halo), slots))
    }

    /// `factor(rank, k)` is for the site number k that this rank serves to `rank`.
    pub(crate) fn halo_for(
        &self,
        layout: Layout,
        factor: impl Fn(usize, usize) -> Complex<f64>,
        is_kept: bool,
        context: &Context,
    ) -> Result<Halo> {
        Error::check_limit(
            "the number of sites under a halo",
            self.local_len as u128,
            u32::MAX.into(),
        )?;
        let serve = |(rank, sites): (usize, &Vec<usize>)| {
            (0..)
                .zip(sites)
                .map(|(k, &site)| Served { site: site as u32, factor: factor(rank, k) })
                .collect()
        };
        let (served, received): (Vec<Vec<_>>, Vec<_>) = (
            self.served.iter().enumerate().map(serve).collect(),
            self.positions.iter().map(Vec::len).collect(),
        );
        Halo::new(Arc::new(self.communicator.clone()), layout, &served, &received, is_kept, context)
    }

    pub(crate) fn slots(&self, halo: &Halo) -> Vec<usize> {
        let mut slots = vec![0; self.len()];
        for (rank, positions) in self.positions.iter().enumerate() {
            (halo.first_slot(rank).unwrap_or(0)..)
                .zip(positions)
                .for_each(|(slot, &position)| slots[position] = slot);
        }
        slots
    }

    /// For each rank, a value for each site that is served to it: what that rank gives for the
    /// site's position in its list.
    pub(crate) fn to_servers<T: Pod>(&self, values: impl Fn(usize) -> T) -> Result<Vec<Vec<T>>> {
        self.send(&self.positions, values, &self.served)
    }

    fn send<T: Pod>(
        &self,
        from: &[Vec<usize>],
        read: impl Fn(usize) -> T,
        to: &[Vec<usize>],
    ) -> Result<Vec<Vec<T>>> {
        let outgoing = Vec::from_iter(
            from.iter().map(|indexes| Vec::from_iter(indexes.iter().copied().map(&read))),
        );
        let mut incoming =
            Vec::from_iter(to.iter().map(|indexes| vec![T::zeroed(); indexes.len()]));
        self.communicator.exchange(
            outgoing.iter().map(Vec::as_slice).enumerate(),
            incoming.iter_mut().map(Vec::as_mut_slice).enumerate(),
        )?;
        Ok(incoming)
    }

    fn carry<T: Pod>(
        &self,
        from: &[Vec<usize>],
        read: impl Fn(usize) -> T,
        to: &[Vec<usize>],
        mut write: impl FnMut(usize, T),
    ) -> Result<()> {
        let incoming = self.send(from, read, to)?;
        to.iter()
            .flatten()
            .zip(incoming.into_iter().flatten())
            .for_each(|(&index, value)| write(index, value));
        Ok(())
    }

    fn check_lens(&self, local: usize, listed: usize) -> Result<()> {
        let describe =
            |local: usize, listed: usize| format!("{local} own values and {listed} listed ones");
        let fits = (local, listed) == (self.local_len, self.len());
        self.communicator.agree(if fits {
            Ok(())
        } else {
            Err(Error::shape(describe(self.local_len, self.len()), describe(local, listed)))
        })
    }
}
