//! New values for a product of two sparse matrices, on its context.
//!
//! With F for the rows of B that other ranks have, the local block of C takes A_local·B_local +
//! A_remote·F_local, and its remote block the same with the remote blocks of B and F.

use std::sync::Arc;

use super::blocks::HostRows;
use super::reach::Fetched;
use super::{Remote, SparseMatrix};
use crate::groups::{Combiner, Csr, Section};
use crate::ranks::Halo;
use crate::{Context, Error, LatticeArray, Result, Scalar};

/// What the ranks have worked out for the places of A, B and C.
pub(super) struct Exchange<T: Scalar> {
    patterns: [u64; 2],
    /// Brings the values of F, from the two blocks of B laid end to end.
    halo: Arc<Halo>,
    /// The blocks of F, each with the slot of the halo for each of its values.
    fetched: [(Csr<T>, LatticeArray<u32>); 2],
    /// For each slot of the halo of C, that in the halo of B and in that of F.
    slots: [LatticeArray<u32>; 2],
}

impl<T: Scalar> Exchange<T> {
    fn new(a: &SparseMatrix<T>, b: &SparseMatrix<T>, c: &SparseMatrix<T>) -> Result<Option<Self>> {
        let (context, columns) = (&c.context, |matrix: &SparseMatrix<T>| {
            matrix.halo_block().map(|(_, columns)| columns.to_vec()).unwrap_or_default()
        });
        let Some(Fetched { rows: f, plan, places }) = Fetched::new(b, &columns(a))? else {
            return Ok(None);
        };
        let (halo, arrivals) = plan.halo(context)?;
        let make = || {
            let (rows, blocks) = (HostRows::of(&f)?, Vec::from_iter(f.blocks().cloned()));
            let mut sources = [0, 1].map(|block| vec![0; blocks[block].values().len()]);
            for ((row, column), slot) in places.into_iter().zip(arrivals) {
                rows.find(row, column)
                    .into_iter()
                    .for_each(|(block, entry)| sources[block][entry] = slot as u32);
            }
            let [local, remote] = sources.map(|sources| LatticeArray::from_vec(sources, context));
            let [in_b, in_f] = [b, &f].map(|other| {
                let theirs = std::collections::HashMap::<_, _>::from_iter(
                    columns(other).into_iter().zip(0..),
                );
                let slots = columns(c)
                    .into_iter()
                    .map(|column| theirs.get(&column).copied().unwrap_or(u32::MAX));
                LatticeArray::from_vec(slots.collect(), context)
            });
            let fetched = [(blocks[0].clone(), local?), (blocks[1].clone(), remote?)];
            Ok(Self {
                patterns: [a.stamp.pattern, b.stamp.pattern],
                halo,
                fetched,
                slots: [in_b?, in_f?],
            })
        };
        c.communicator().agree(make()).map(Some)
    }

    fn fetch(&mut self, b: &SparseMatrix<T>, context: &Context) -> Result<()> {
        let (section, gather) =
            (context.interface().utils.section(), context.interface().utils.gather());
        let mut joined =
            LatticeArray::zeros(b.blocks().map(|block| block.values().len()).sum(), context)?;
        b.blocks().map(Csr::values).try_fold(0, |first, values| {
            let (from, to) = (Section::leading(values.len()), &mut section.write(&mut joined)?);
            section.call(
                Combiner::Replace,
                &section.read(values)?,
                from,
                to,
                Section { first, ..from },
            )?;
            Ok::<_, Error>(first + values.len())
        })?;
        self.halo.exchange(
            &joined,
            gather.context(),
            || Ok(()),
            |(), arrived| {
                self.fetched.iter_mut().try_for_each(|(block, sources)| {
                    let values = &mut block.write_values(gather.context())?;
                    gather.call(&gather.read(arrived)?, &gather.read(sources)?, values)
                })
            },
        )
    }
}

impl<T: Scalar> SparseMatrix<T> {
    /// Gives the places that this matrix has their values in A·B, on its context.
    ///
    /// After `c = a.times(&b)`, it keeps C up to date with new values of A and B, which need not
    /// leave the device. On several ranks the first call plans its messages on the host.
    pub fn assign_product(&mut self, a: &Self, b: &Self) -> Result<()> {
        a.check_factor(b)?;
        if (&self.rows, &self.columns) != (&a.rows, &b.columns) {
            return Err(Error::shape(format_args!("the distributions of {a} times {b}"), self));
        }
        let kept = self
            .derived
            .exchange
            .take()
            .filter(|kept| kept.patterns == [a.stamp.pattern, b.stamp.pattern]);
        let mut exchange = match kept {
            Some(kept) => Some(kept),
            None => Exchange::new(a, b, self)?.map(Box::new),
        };
        self.touch();
        let (context, ranks) = (self.context.clone(), self.communicator().clone());
        let mut compute = || {
            let (fill, add) =
                (context.interface().utils.fill(), context.interface().sparse.add_product());
            for block in self.blocks_mut() {
                fill.call(T::zero(), &mut block.write_values(fill.context())?)?;
            }
            add.call(&a.local, &b.local, None, &mut self.local)?;
            let (Some(exchange), Some(a_remote), Some(b_remote), Some(Remote { block, .. })) =
                (&mut exchange, &a.remote, &b.remote, &mut self.remote)
            else {
                return Ok(());
            };
            exchange.fetch(b, &context)?;
            let Exchange { fetched: [(f_local, _), (f_remote, _)], slots: [in_b, in_f], .. } =
                &**exchange;
            add.call(&a_remote.block, f_local, None, &mut self.local)?;
            add.call(&a.local, &b_remote.block, Some(&add.read(in_b)?), block)?;
            add.call(&a_remote.block, f_remote, Some(&add.read(in_f)?), block)
        };
        ranks.or_end_job(compute())?;
        self.derived.exchange = exchange;
        Ok(())
    }
}
