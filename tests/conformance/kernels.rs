//! Kernels written by hand: their arguments, their cache and their mistakes.

use relama::prelude::*;

use crate::harness::{assert_refused, new_lattice, on_every_context, world};
use crate::reference::*;

#[derive(Clone, PartialEq, Eq)]
struct Hop {
    direction: usize,
}

impl<R: Real> Kernel<R> for Hop {
    type Parameters = (Out<R>, Around<R>, Param<R>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, field, weight): &Self::Parameters) {
        s.set(out, s.get(weight) * s.neighbour(field, self.direction));
    }
}

/// Adds each term that is given to its own entry, and sums them if asked to.
#[derive(Clone, PartialEq, Eq)]
struct Terms {
    entries: usize,
}

impl Kernel for Terms {
    type Parameters = (Out<SiteVector<f64, 2>>, [Option<In<f64>>; 2], Option<Sum<f64>>);

    fn site<L: Lanes>(&self, s: &Site<L>, (out, terms, sum): &Self::Parameters) {
        for (k, term) in terms.iter().enumerate().take(self.entries) {
            let term = term.as_ref().map_or(Value::literal(-1.0), |term| s.get(term));
            s.set_entry(out, k, term);
            sum.iter().for_each(|sum| s.reduce(sum, term));
        }
    }
}

#[test]
fn each_choice_of_optional_arguments_is_its_own_kernel() {
    on_every_context(|context| {
        let lattice = crate::harness::new_lattice([19])?;
        let (x, mut sum) = (Field::filled(&lattice, 3.0, context)?, 0.0);
        let mut out = Field::<SiteVector<f64, 2>, 1>::zeros(&lattice, context)?;
        Terms { entries: 2 }.launch((&mut out, [Some(&x), None], Some(&mut sum)))?;
        assert_eq!((out.to_vec()?, sum), (vec![SiteVector([3.0, -1.0]); 19], 38.0));
        Terms { entries: 2 }.launch((&mut out, [None, Some(&x)], None::<&mut f64>))?;
        assert_eq!(out.to_vec()?, [SiteVector([-1.0, 3.0]); 19]);
        let unfinished = Terms { entries: 1 }.launch((&mut out, [Some(&x); 2], Some(&mut sum)));
        assert_refused(unfinished, &["never sets"]);
        Ok(())
    });
}

#[test]
fn a_new_direction_is_a_new_program_and_a_new_scalar_is_not() {
    on_every_context(|context| {
        let (lattice, stencil) = (new_lattice([5, 3])?, LatticeStencil::forward());
        let field = Field::from_fn(&lattice, context, |[x, y]| (10 * x + y) as f64)?;
        let mut out = poisoned::<f64, 2>(&lattice, context)?;
        let (before, mut counts) = (context.statistics().programs, Vec::new());
        for (direction, weight, programs) in [(X, 2.0, 1), (Y, 2.0, 2), (X, -3.0, 2), (Y, 0.5, 2)] {
            Hop { direction }.launch((&mut out, field.around(&stencil), weight))?;
            for ([x, y], found) in out.sites()?.iter() {
                let (x, y) = if direction == X { ((x + 1) % 5, y) } else { (x, (y + 1) % 3) };
                assert_eq!(found, weight * (10 * x + y) as f64);
            }
            // The first launch on several ranks also packs a halo, with programs of its own.
            counts.push(context.statistics().programs - before);
            assert!(world().size() > 1 || counts[counts.len() - 1] == programs);
        }
        assert!(counts[1..].iter().all(|&count| count == counts[1]), "{counts:?}");
        Ok(())
    });
}

#[derive(Clone, PartialEq, Eq)]
struct Forgetful;

impl Kernel for Forgetful {
    type Parameters = (Out<f64>, Out<f64>);

    fn site<L: Lanes>(&self, s: &Site<L>, (first, _): &Self::Parameters) {
        s.set(first, Value::zero());
    }
}

#[test]
fn a_faulty_launch_is_refused_and_changes_nothing() {
    on_every_context(|context| {
        let (lattice, stencil) = (new_lattice([4, 2])?, LatticeStencil::forward());
        let (mut a, mut b) = (
            Field::from_fn(&lattice, context, |_| 1.0)?,
            Field::from_fn(&lattice, context, |_| 2.0)?,
        );
        assert_refused(
            Forgetful.launch((&mut a, &mut b)),
            &["Forgetful", "never sets", "parameter 1"],
        );
        assert_refused(
            Hop { direction: 2 }.launch((&mut a, b.around(&stencil), 1.0)),
            &["Hop", "point 2", "has 2"],
        );
        assert_refused(
            Hop { direction: 0 }.launch((&mut a, b.around(&LatticeStencil::new([])), 1.0)),
            &["one point"],
        );
        assert_refused(a.assign(b.shift(Z, 1)), &["4 × 2", "direction 2"]);
        assert_refused(
            a.assign(&Field::<f64, 2>::zeros(&new_lattice([2, 4])?, context)?),
            &["4 × 2", "2 × 4"],
        );
        assert_refused(
            a.assign(&Vector::from_slice(&[0.0; 8], world(), context)?),
            &["lattice", "vector"],
        );
        assert_refused(b.sum_into(DeviceScalars::zeros(2, context)?.at(2)), &["no scalar 2"]);
        assert_refused(relama::expression::constant(1.0).sum(), &["no argument is an array"]);
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![1.0; 8], vec![2.0; 8]));
        Ok(())
    });
}

#[derive(Clone, PartialEq, Eq)]
struct Twice;

/// Deliberately a call, as a user's helper may be.
#[inline(never)]
fn square<L: Lanes>(x: Value<Matrix<C32, 2, 2>, L>) -> Value<Matrix<C32, 2, 2>, L> {
    x * x
}

impl Kernel for Twice {
    type Parameters = (InOut<Matrix<C32, 2, 2>>, Sum<C32>);

    fn site<L: Lanes>(&self, s: &Site<L>, (x, traces): &Self::Parameters) {
        for _ in 0..2 {
            s.set(x, square(s.get(x)));
            s.reduce(traces, s.get(x).trace());
        }
    }
}

#[test]
fn a_read_sees_the_write_before_it_and_helpers_need_not_be_inlined() {
    on_every_context(|context| {
        let jordan = |diagonal: f32, corner: f32| {
            Matrix([[diagonal.into(), C32::I * corner], [C32::ZERO, diagonal.into()]])
        };
        let (mut x, mut traces) =
            (Field::filled(&new_lattice([19])?, jordan(2.0, 1.0), context)?, poison());
        Twice.launch((&mut x, &mut traces))?;
        assert_eq!(
            (x.to_vec()?, traces),
            (vec![jordan(16.0, 32.0); 19], C32::from(19.0 * (8.0 + 32.0)))
        );
        Ok(())
    });
}

#[derive(Clone, PartialEq, Eq)]
struct Gather;

impl Kernel for Gather {
    type Parameters = (Out<C64, relama::array::Interleaved>, Table<C64>, In<i32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, table, index): &Self::Parameters) {
        s.set(out, s.look_up(table, s.get(index).cast()));
    }
}

#[test]
fn a_table_is_read_at_any_index_and_never_past_its_end() {
    on_every_context(|context| {
        let (values, indexes) = (random::<C64>(5, 1), [4, 0, 2, 2, 5, -1, i32::MAX, 1, 3]);
        let index = Vector::from_slice(&indexes, world(), context)?;
        let mut out = Vector::filled(index.geometry(), poison(), context)?;
        Gather.launch((&mut out, &LatticeArray::from_slice(&values, context)?, &index))?;
        assert_eq!(out.to_vec()?, [4, 0, 2, 2, 4, 4, 4, 1, 3].map(|i| values[i]));
        Gather.launch((&mut out, &LatticeArray::zeros(0, context)?, &index))?;
        assert_eq!(out.to_vec()?, [C64::ZERO; 9]);
        Ok(())
    });
}

#[test]
fn scalars_pass_between_kernels_without_the_host() {
    on_every_context(|context| {
        use relama::expression::uniform;
        let mut x = Vector::filled(&Distribution::block(1 << 18, world())?, 3.0, context)?;
        let scalars = DeviceScalars::zeros(2, context)?;
        scalars.at(1).set(0.5)?;
        let (before, total) = (context.statistics().downloads, scalars.at(0));
        x.norm_sqr().sum_into(total)?;
        x.update(|x| x / uniform(total).sqrt())?;
        // One launch reads the scalar that it replaces.
        (&x * &x * uniform(total) * uniform(scalars.at(1))).sum_into(total)?;
        assert!(context.statistics().downloads == before || world().size() > 1);
        assert_eq!(
            (total.get()?, scalars.at(1).get()?, x.max()?),
            (4.5 * f64::from(1 << 18), 0.5, 1.0 / 512.0)
        );
        Ok(())
    });
}
