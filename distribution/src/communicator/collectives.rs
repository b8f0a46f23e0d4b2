//! Collective calls on plain host data.

use bytemuck::Pod;
use relama_interface::backend::check_available;
use relama_interface::ranks::{Message, Partial, Transport};
use relama_interface::{Error, Primitive, Result, Tensor};
use smallvec::SmallVec;

use super::Communicator;

/// Longer data goes in several messages.
const PIECE_BYTES: usize = 1 << 30;
/// The bytes that a rank hands to the root at a time in [`Communicator::funnel`].
const FUNNEL_BYTES: usize = 1 << 20;

impl Communicator {
    /// Waits until every rank has called it.
    pub fn barrier(&self) -> Result<()> {
        self.sum(0_u64).map(drop)
    }

    /// Gives every rank an error if any has one: its own, or else that of the first rank that failed.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        self.agree_on(&[], outcome)
    }

    /// [`agree`](Self::agree), which also fails unless each named size is the same on all ranks.
    pub fn agree_on<T>(&self, sizes: &[(&str, u64)], outcome: Result<T>) -> Result<T> {
        if self.size() == 1 {
            return outcome;
        }
        let ranges = sizes.iter().flat_map(|&(_, size)| [Partial::min(size), Partial::max(size)]);
        let failed = Partial::min(if outcome.is_ok() { u64::MAX } else { self.rank() as u64 });
        let mut partials: SmallVec<[Partial; 8]> = [failed].into_iter().chain(ranges).collect();
        self.all_reduce(&mut partials)?;
        for ((name, _), range) in sizes.iter().zip(partials[1..].as_chunks::<2>().0) {
            let [least, most] = range.map(|partial| partial.value::<u64>());
            if least != most {
                return Err(Error::invalid(format_args!(
                    "the ranks disagree on {name}, which goes from {least} to {most}"
                )));
            }
        }
        let rank: u64 = partials[0].value();
        if rank == u64::MAX {
            return outcome;
        }
        let own = outcome.as_ref().err().map(Error::to_string).unwrap_or_default();
        let message =
            String::from_utf8_lossy(&self.broadcast(rank as usize, own.into_bytes())?).into_owned();
        outcome.and(Err(Error::OnRank { rank: rank as usize, message }))
    }

    /// Fails on all ranks unless each can have the `bytes` of host memory that it names, when the
    /// others of its node take theirs at the same time.
    pub fn check_memory(&self, bytes: u128) -> Result<()> {
        let on_node = (bytes as f64 * self.node_size() as f64).min(self.sum(bytes as f64)?);
        self.agree(check_available(bytes.max(on_node as u128)))
    }

    /// Ends the job if this rank has an error and there are others, which would wait for it. Unlike
    /// [`agree`](Self::agree) it sends nothing.
    #[inline]
    pub fn or_end_job<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| self.give_up(error))
    }

    /// Combines each value with those of the other ranks. However many there are, and of whatever
    /// kinds, they take one reduction.
    pub fn all_reduce(&self, values: &mut [Partial]) -> Result<()> {
        let Some(group) = &self.group else { return Ok(()) };
        group.counts.lock().reductions.add(8 * values.len());
        values
            .chunks_mut(PIECE_BYTES / size_of::<Partial>())
            .try_for_each(|piece| group.link.all_reduce(piece))
    }

    /// The sum of every rank's value.
    #[inline]
    pub fn sum<S: Tensor>(&self, mut value: S) -> Result<S> {
        self.sum_each(std::slice::from_mut(&mut value)).map(|()| value)
    }

    /// Replaces each value by its sum over the ranks.
    #[inline]
    pub fn sum_each<S: Tensor>(&self, values: &mut [S]) -> Result<()> {
        if self.size() > 1 {
            let parts: &mut [S::Primitive] = bytemuck::cast_slice_mut(values);
            let mut partials: SmallVec<[Partial; 8]> =
                parts.iter().copied().map(Partial::sum).collect();
            self.all_reduce(&mut partials)?;
            parts.iter_mut().zip(partials).for_each(|(part, sum)| *part = sum.value());
        }
        Ok(())
    }

    /// The sums of every rank's values. `meanwhile` runs while they travel, and may communicate.
    pub fn sum_during<const N: usize>(
        &self,
        values: [f64; N],
        mut meanwhile: impl FnMut() -> Result<()>,
    ) -> Result<[f64; N]> {
        let Some(group) = &self.group else { return meanwhile().map(|()| values) };
        group.counts.lock().reductions.add(8 * N);
        let (mut sums, mut outcome) = (values, Ok(()));
        group.link.sum_during(&values, &mut sums, &mut || outcome = meanwhile())?;
        outcome.map(|()| sums)
    }

    /// The least of every rank's value, or a NaN if there is one.
    pub fn min<P: Primitive>(&self, value: P) -> Result<P> {
        self.reduce(Partial::min(value))
    }

    /// The greatest of every rank's value, or a NaN if there is one.
    pub fn max<P: Primitive>(&self, value: P) -> Result<P> {
        self.reduce(Partial::max(value))
    }

    /// One value combined over the ranks.
    #[inline]
    pub fn reduce<P: Primitive>(&self, mut partial: Partial) -> Result<P> {
        self.all_reduce(std::slice::from_mut(&mut partial)).map(|()| partial.value())
    }

    /// [`min`](Self::min), and the least `location` that came with that value.
    pub fn min_location<P: Primitive>(&self, value: P, location: u64) -> Result<(P, u64)> {
        self.locate(self.min(value)?, value, location)
    }

    /// [`max`](Self::max), and the least `location` that came with that value.
    pub fn max_location<P: Primitive>(&self, value: P, location: u64) -> Result<(P, u64)> {
        self.locate(self.max(value)?, value, location)
    }

    fn locate<P: Primitive>(&self, best: P, value: P, location: u64) -> Result<(P, u64)> {
        let is_best = value == best || value.partial_cmp(&value).is_none();
        Ok((best, self.min(if is_best { location } else { u64::MAX })?))
    }

    /// The sum of the values of the ranks before this one.
    pub fn scan<P: Primitive>(&self, value: P) -> Result<P> {
        let all = self.all_gather(value)?;
        Ok(all[..self.rank()]
            .iter()
            .copied()
            .map(Partial::sum)
            .fold(Partial::sum(P::default()), Partial::merge)
            .value())
    }

    /// The root's values, on every rank. What the others pass does not matter.
    pub fn broadcast<T: Pod>(&self, root: usize, mut values: Vec<T>) -> Result<Vec<T>> {
        self.check_rank(root)?;
        let Some(group) = &self.group else { return Ok(values) };
        let mut len = values.len();
        group.link.broadcast(root, bytemuck::bytes_of_mut(&mut len))?;
        values.resize(len, T::zeroed());
        bytemuck::cast_slice_mut(&mut values)
            .chunks_mut(PIECE_BYTES)
            .try_for_each(|piece| group.link.broadcast(root, piece))?;
        Ok(values)
    }

    /// Every rank's value, by rank.
    pub fn all_gather<T: Pod>(&self, value: T) -> Result<Vec<T>> {
        let mut all = vec![value; self.size()];
        self.group.iter().try_for_each(|group| {
            group.link.all_gather(bytemuck::bytes_of(&value), bytemuck::cast_slice_mut(&mut all))
        })?;
        Ok(all)
    }

    /// Sends `outgoing[r]` to rank r, and returns what each rank has sent to this one.
    pub fn all_to_all<T: Pod>(&self, outgoing: &[impl AsRef<[T]>]) -> Result<Vec<Vec<T>>> {
        if outgoing.len() != self.size() {
            let error = Error::shape(
                format_args!("a list for each of {} ranks", self.size()),
                outgoing.len(),
            );
            self.give_up(&error);
            return Err(error);
        }
        let mut lens = Vec::from_iter(outgoing.iter().map(|list| list.as_ref().len() as u64));
        self.group.iter().try_for_each(|group| group.link.all_to_all(&mut lens))?;
        let bytes = u128::from(lens.iter().sum::<u64>()) * size_of::<T>() as u128;
        self.or_end_job(check_available(bytes))?;
        let mut incoming =
            Vec::from_iter(lens.into_iter().map(|len| vec![T::zeroed(); len as usize]));
        incoming.iter().for_each(relama_interface::array::prefer_huge_pages);
        self.exchange(
            outgoing.iter().map(AsRef::as_ref).enumerate(),
            incoming.iter_mut().map(Vec::as_mut_slice).enumerate(),
        )?;
        Ok(incoming)
    }

    /// On the root, every rank's values by rank; on the others, an empty list for each rank.
    pub fn gather<T: Pod>(&self, root: usize, values: &[T]) -> Result<Vec<Vec<T>>> {
        self.check_rank(root)?;
        self.all_to_all(&Vec::from_iter(
            (0..self.size()).map(|rank| if rank == root { values } else { &[] }),
        ))
    }

    /// This rank's one of the root's lists. What the others pass does not matter.
    pub fn scatter<T: Pod>(&self, root: usize, lists: &[Vec<T>]) -> Result<Vec<T>> {
        self.check_rank(root)?;
        let nothing = vec![Vec::new(); self.size()];
        Ok(self.all_to_all(if self.rank() == root { lists } else { &nothing })?.swap_remove(root))
    }

    /// Sends values `distance` ranks on, round the ring, and returns those that arrive.
    pub fn shift<T: Pod>(&self, distance: isize, values: &[T]) -> Result<Vec<T>> {
        let (size, steps) = (self.size(), distance.rem_euclid(self.size() as isize) as usize);
        let (to, from, mut len) =
            ((self.rank() + steps) % size, (self.rank() + size - steps) % size, [0]);
        self.exchange([(to, &[values.len()][..])], [(from, &mut len[..])])?;
        let mut arrived = vec![T::zeroed(); len[0]];
        self.exchange([(to, values)], [(from, &mut arrived[..])])?;
        Ok(arrived)
    }

    /// Hands rank 0 the items of all ranks in turn, a piece at a time, so that it never holds them
    /// all. Only rank 0 calls `user`, and every rank gets its error.
    pub fn funnel<T: Pod>(
        &self,
        mut items: impl ExactSizeIterator<Item = T>,
        user: impl FnOnce(&mut dyn ExactSizeIterator<Item = T>) -> Result<()>,
    ) -> Result<()> {
        let (lens, piece_len) =
            (self.all_gather(items.len())?, FUNNEL_BYTES.div_ceil(size_of::<T>().max(1)));
        if self.rank() > 0 {
            for _ in 0..items.len().div_ceil(piece_len) {
                self.exchange([(0, &Vec::from_iter(items.by_ref().take(piece_len))[..])], [])?;
            }
            return self.agree(Ok(()));
        }
        let pieces = lens.iter().enumerate().skip(1).flat_map(|(rank, &len)| {
            (0..len).step_by(piece_len).map(move |first| (rank, piece_len.min(len - first)))
        });
        let mut all = items.chain(pieces.flat_map(|(rank, len)| {
            let mut piece = vec![T::zeroed(); len];
            self.exchange([], [(rank, &mut piece[..])])
                .unwrap_or_else(|error| self.give_up(&error));
            piece
        }));
        let outcome = user(
            &mut (0..lens.iter().sum::<usize>()).map(|_| all.next().unwrap_or_else(T::zeroed)),
        );
        // The other ranks are still sending.
        all.for_each(drop);
        self.agree(outcome)
    }

    /// Sends and receives lists whose lengths both sides know, at most one each way for a rank.
    pub(crate) fn exchange<'a, T: Pod>(
        &self,
        sends: impl IntoIterator<Item = (usize, &'a [T])>,
        receives: impl IntoIterator<Item = (usize, &'a mut [T])>,
    ) -> Result<()> {
        let pieces = |rank: usize, address: usize, bytes: usize| {
            (0..bytes).step_by(PIECE_BYTES).map(move |first| Message {
                rank,
                address: address + first,
                bytes: PIECE_BYTES.min(bytes - first),
            })
        };
        let (mut own, mut outgoing, mut incoming) = (&[][..], Vec::new(), Vec::new());
        for (rank, list) in sends {
            if rank == self.rank() {
                own = list
            } else {
                outgoing.extend(pieces(rank, list.as_ptr().expose_provenance(), size_of_val(list)))
            }
        }
        for (rank, list) in receives {
            if rank == self.rank() {
                list.copy_from_slice(own)
            } else {
                incoming.extend(pieces(
                    rank,
                    list.as_mut_ptr().expose_provenance(),
                    size_of_val(list),
                ))
            }
        }
        if outgoing.is_empty() && incoming.is_empty() {
            return Ok(());
        }
        // SAFETY: the lists are borrowed until this returns, which is after the wait.
        unsafe { self.start(&outgoing, &incoming) }?.wait()
    }

    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        if rank < self.size() {
            Ok(())
        } else {
            Err(Error::invalid(format_args!("there is no rank {rank} among {}", self.size())))
        }
    }
}
