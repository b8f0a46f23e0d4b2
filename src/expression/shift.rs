//! Shifts, which are pushed down to the fields at the leaves of an expression.

use super::operations::{BinaryOperation, UnaryOperation};
use super::{Binary, Choice, Formula, Leaf, Neighbour, Unary};
use crate::kernel::{Argument, Around, Bindings, In, Param, Uniform};
use crate::{Element, Field, Primitive, Result, Tensor};

/// A formula whose arguments `A` can be read at other sites.
#[diagnostic::on_unimplemented(
    message = "this expression cannot be shifted",
    note = "vectors have no neighbours, and the field being updated may already be overwritten"
)]
pub trait Shift<A>: Formula {
    /// The shifted formula.
    type Shifted: Formula<Site = Self::Site>;
    /// Its arguments.
    type Arguments: Argument<<Self::Shifted as Formula>::Parameters>;

    /// Moves the arguments `length` steps along `direction`.
    fn shift(arguments: A, direction: usize, length: isize) -> Self::Arguments;
}

/// A field, read at an offset.
#[derive(Clone, Copy)]
pub struct ShiftedField<'a, S: Tensor, const D: usize> {
    field: &'a Field<S, D>,
    /// The offset, or a direction that the lattice lacks, which the launch reports.
    offset: Result<[isize; D], usize>,
}

impl<S: Tensor, const D: usize> Argument<Around<S>> for ShiftedField<'_, S, D> {
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        let offset = self.offset.or_else(|direction| self.field.lattice().step(direction, 0))?;
        self.field.declare_around(&[offset], bindings)
    }
}

impl<'a, S: Tensor, const D: usize> Shift<ShiftedField<'a, S, D>> for Neighbour<S> {
    type Shifted = Self;
    type Arguments = ShiftedField<'a, S, D>;

    fn shift(
        ShiftedField { field, offset }: Self::Arguments,
        direction: usize,
        length: isize,
    ) -> Self::Arguments {
        let step = field.lattice().step(direction, length).map_err(|_| direction);
        let offset = offset.and_then(|offset| {
            step.map(|step| std::array::from_fn(|axis| offset[axis].saturating_add(step[axis])))
        });
        ShiftedField { field, offset }
    }
}

impl<'a, S: Tensor, const D: usize> Shift<&'a Field<S, D>> for Leaf<In<S>> {
    type Shifted = Neighbour<S>;
    type Arguments = ShiftedField<'a, S, D>;

    fn shift(field: &'a Field<S, D>, direction: usize, length: isize) -> Self::Arguments {
        Neighbour::shift(ShiftedField { field, offset: Ok([0; D]) }, direction, length)
    }
}

impl<S: Tensor> Shift<S> for Leaf<Param<S>> {
    type Shifted = Self;
    type Arguments = S;

    fn shift(value: S, _: usize, _: isize) -> S {
        value
    }
}

impl<T: Element, A: Argument<Uniform<T>>> Shift<A> for Leaf<Uniform<T>> {
    type Shifted = Self;
    type Arguments = A;

    fn shift(scalar: A, _: usize, _: isize) -> A {
        scalar
    }
}

impl<O: UnaryOperation<F::Site>, F: Shift<A>, A> Shift<A> for Unary<O, F> {
    type Shifted = Unary<O, F::Shifted>;
    type Arguments = F::Arguments;

    fn shift(arguments: A, direction: usize, length: isize) -> Self::Arguments {
        F::shift(arguments, direction, length)
    }
}

impl<O: BinaryOperation<F::Site, G::Site>, F: Shift<A>, G: Shift<B>, A, B> Shift<(A, B)>
    for Binary<O, F, G>
{
    type Shifted = Binary<O, F::Shifted, G::Shifted>;
    type Arguments = (F::Arguments, G::Arguments);

    fn shift((a, b): (A, B), direction: usize, length: isize) -> Self::Arguments {
        (F::shift(a, direction, length), G::shift(b, direction, length))
    }
}

impl<M, F, G, A, B, C> Shift<(A, B, C)> for Choice<M, F, G>
where
    M: Shift<A, Site: Primitive>,
    F: Shift<B>,
    G: Shift<C, Site = F::Site>,
{
    type Shifted = Choice<M::Shifted, F::Shifted, G::Shifted>;
    type Arguments = (M::Arguments, F::Arguments, G::Arguments);

    fn shift((a, b, c): (A, B, C), direction: usize, length: isize) -> Self::Arguments {
        (
            M::shift(a, direction, length),
            F::shift(b, direction, length),
            G::shift(c, direction, length),
        )
    }
}
