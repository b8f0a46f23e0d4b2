//! Plans for reaching sites that other ranks own.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::Pod;
use relama_interface::array::zeroed_vec;
use relama_interface::ranks::{Halo, Served};
use relama_interface::{Complex, Context, Error, Layout, Result};

use crate::Communicator;
use crate::runs::{Delivery, Runs};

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
    positions: Vec<Runs>,
    /// For each rank, the sites of this one that are in its list, cut as its positions are.
    served: Vec<Runs>,
}

impl Plan {
    /// The plan for this rank's list, when it has `local_len` sites of its own. Sites may repeat.
    pub fn new(
        communicator: &Communicator,
        local_len: usize,
        list: impl IntoIterator<Item = Owner>,
    ) -> Result<Self> {
        Self::from_runs(communicator, local_len, list.into_iter().map(|owner| (owner, 1)))
    }

    /// The same from stretches of consecutive sites, each as its first and their number.
    pub(crate) fn from_runs(
        communicator: &Communicator,
        local_len: usize,
        mut list: impl Iterator<Item = (Owner, usize)>,
    ) -> Result<Self> {
        let [mut positions, mut wanted] =
            [(); 2].map(|()| vec![Runs::default(); communicator.size()]);
        let mut position = 0;
        communicator.agree(list.try_for_each(|(Owner { rank, site }, len)| {
            communicator.check_rank(rank)?;
            let continues = positions[rank].ends_at(position) && wanted[rank].ends_at(site);
            // A site that is too far to count is past any rank's last.
            for (runs, first) in
                [(&mut positions[rank], position), (&mut wanted[rank], site.min(usize::MAX / 2))]
            {
                match runs.0.last_mut() {
                    Some(last) if continues => last[1] += len,
                    _ => runs.0.push([first, len]),
                }
            }
            position += len;
            Ok(())
        }))?;
        let served = communicator.all_to_all(&Vec::from_iter(wanted.iter().map(|runs| &runs.0)))?;
        let missing = served.iter().flatten().find(|[first, len]| first + len > local_len);
        communicator.agree(missing.map_or(Ok(()), |[first, _]| {
            Err(Error::invalid(format_args!(
                "there is no site {} among {local_len}",
                local_len.max(*first)
            )))
        }))?;
        let served = served.into_iter().map(Runs).collect();
        Ok(Self { communicator: communicator.clone(), local_len, positions, served })
    }

    /// The length of this rank's list.
    pub fn len(&self) -> usize {
        self.positions.iter().map(Runs::len).sum()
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
        let read = |first, run: &mut [T]| {
            (first..).zip(run).for_each(|(site, value)| *value = local(site))
        };
        let mut values = self.gather_foreign(read)?;
        self.gather_own(0, &mut values, read);
        Ok(values)
    }

    /// The same on the host's threads, where `read` copies the sites from a first one on.
    pub fn gather_on<T: Pod + Send>(
        &self,
        context: &Context,
        read: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let mut values = self.gather_foreign(&read)?;
        context.for_each_part(&mut values, 1, |first, part| self.gather_own(first, part, &read));
        Ok(values)
    }

    /// The list, with zeros at this rank's own sites.
    fn gather_foreign<T: Pod>(&self, read: impl Fn(usize, &mut [T])) -> Result<Vec<T>> {
        let mut values = self.communicator.or_end_job(zeroed_vec(self.len()))?;
        for (runs, incoming) in
            self.positions.iter().zip(self.send(&self.served, read, &self.positions)?)
        {
            runs.iter().zip(incoming).for_each(|(position, value)| values[position] = value);
        }
        Ok(values)
    }

    /// Fills in this rank's own sites, in the part of the list that starts at `first`.
    fn gather_own<T>(&self, first: usize, part: &mut [T], read: impl Fn(usize, &mut [T])) {
        let rank = self.communicator.rank();
        for (positions, site) in
            self.positions[rank].within(first..first + part.len(), &self.served[rank])
        {
            read(site, &mut part[positions.start - first..positions.end - first]);
        }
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
        for delivery in self.deliver(values)? {
            delivery.iter().for_each(|(site, value)| combine(&mut local[site], value));
        }
        Ok(())
    }

    /// Sends a value to each site of this rank's list, and gives what has come from each rank.
    pub fn deliver<'a, T: Pod>(&'a self, values: &'a [T]) -> Result<Vec<Delivery<'a, T>>> {
        self.check_lens(self.local_len, values.len())?;
        let read = |first, run: &mut [T]| run.copy_from_slice(&values[first..][..run.len()]);
        let incoming =
            self.send(&self.positions, read, &self.served)?.into_iter().zip(&self.served);
        let delivery = |(rank, (incoming, sites)): (usize, (Vec<T>, &'a Runs))| match rank
            == self.communicator.rank()
        {
            true => Delivery {
                sites,
                places: Cow::Borrowed(&self.positions[rank]),
                values: values.into(),
            },
            false => {
                Delivery { sites, places: Cow::Owned(sites.packed()), values: incoming.into() }
            }
        };
        Ok(incoming.enumerate().map(delivery).collect())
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
        let serve = |(rank, sites): (usize, &Runs)| {
            (0..)
                .zip(sites.iter())
                .map(|(k, site)| Served { site: site as u32, factor: factor(rank, k) })
                .collect()
        };
        let (served, received): (Vec<Vec<_>>, Vec<_>) = (
            self.served.iter().enumerate().map(serve).collect(),
            self.positions.iter().map(Runs::len).collect(),
        );
        Halo::new(Arc::new(self.communicator.clone()), layout, &served, &received, is_kept, context)
    }

    pub(crate) fn slots(&self, halo: &Halo) -> Vec<usize> {
        let mut slots = vec![0; self.len()];
        for (rank, positions) in self.positions.iter().enumerate() {
            (halo.first_slot(rank).unwrap_or(0)..)
                .zip(positions.iter())
                .for_each(|(slot, position)| slots[position] = slot);
        }
        slots
    }

    /// For each rank, a value for each site that is served to it: what that rank gives for the
    /// site's position in its list.
    pub(crate) fn to_servers<T: Pod>(&self, values: impl Fn(usize) -> T) -> Result<Vec<Vec<T>>> {
        let values = Vec::from_iter((0..self.len()).map(values));
        let listed = |delivery: &Delivery<'_, T>| delivery.iter().map(|(_, value)| value).collect();
        Ok(self.deliver(&values)?.iter().map(listed).collect())
    }

    /// Sends the other ranks what `read` copies for their runs, and gives what each has sent.
    fn send<T: Pod>(
        &self,
        from: &[Runs],
        read: impl Fn(usize, &mut [T]),
        to: &[Runs],
    ) -> Result<Vec<Vec<T>>> {
        let own = self.communicator.rank();
        let lists = |all: &[Runs]| -> Result<Vec<Vec<T>>> {
            (0..)
                .zip(all)
                .map(|(rank, runs)| zeroed_vec(if rank == own { 0 } else { runs.len() }))
                .collect()
        };
        let (mut outgoing, mut incoming) =
            self.communicator.or_end_job(lists(from).and_then(|out| Ok((out, lists(to)?))))?;
        for (list, runs) in outgoing.iter_mut().zip(from).filter(|(list, _)| !list.is_empty()) {
            let mut free = &mut list[..];
            runs.0.iter().for_each(|&[first, len]| {
                read(first, free.split_off_mut(..len).unwrap_or_default())
            });
        }
        self.communicator.exchange(
            outgoing.iter().map(Vec::as_slice).enumerate(),
            incoming.iter_mut().map(Vec::as_mut_slice).enumerate(),
        )?;
        Ok(incoming)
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
