//! Operators that are made of others.

use std::any::Any;

use parking_lot::Mutex;

use super::Operator;
use crate::{Context, Distributed, Geometry, Result, Scalar, Tensor};

/// An operator with its adjoint, such as two closures.
#[derive(Clone, Copy, Debug)]
pub struct WithAdjoint<A, B>(pub A, pub B);

impl<S: Tensor, G: Geometry, A: Operator<S, G>, B: Operator<S, G>> Operator<S, G>
    for WithAdjoint<A, B>
{
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.0.apply(x, y)
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.1.apply(x, y)
    }

    fn as_source(&self) -> Option<&dyn Any> {
        self.0.as_source().or(self.1.as_source())
    }

    fn follow(&self, a: &dyn Operator<S, G>) -> Result<()> {
        self.0.follow(a).and(self.1.follow(a))
    }
}

/// A + σ·I, for an operator A and a shift σ.
#[derive(Clone, Copy, Debug)]
pub struct Shifted<A, T>(pub A, pub T);

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry, A: Operator<S, G>> Operator<S, G>
    for Shifted<A, T>
{
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.0.apply(x, y).and_then(|()| y.axpy(self.1, x))
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.0.apply_adjoint(x, y).and_then(|()| y.axpy(self.1.conjugate(), x))
    }

    fn as_source(&self) -> Option<&dyn Any> {
        self.0.as_source()
    }

    fn follow(&self, a: &dyn Operator<S, G>) -> Result<()> {
        self.0.follow(a)
    }
}

/// α·A + β·B, for two operators of one shape.
pub struct SumOf<A, B, S: Tensor, G> {
    first: (S::Element, A),
    second: (S::Element, B),
    /// For B·x and for Bᴴ·x, once they are needed.
    rooms: [Mutex<Option<Distributed<S, G>>>; 2],
}

impl<A, B, S: Tensor, G: Geometry> SumOf<A, B, S, G> {
    /// The sum, which applies each in turn.
    pub fn new(alpha: S::Element, a: A, beta: S::Element, b: B) -> Self {
        Self { first: (alpha, a), second: (beta, b), rooms: Default::default() }
    }
}

/// y = α·y + β·(what `term` puts in the room).
fn add_term<S: Tensor, G: Geometry>(
    room: &Mutex<Option<Distributed<S, G>>>,
    [alpha, beta]: [S::Element; 2],
    y: &mut Distributed<S, G>,
    term: impl FnOnce(&mut Distributed<S, G>) -> Result<()>,
) -> Result<()> {
    let mut room = room.lock();
    let kept = room.take().map_or_else(|| y.zeros_like(), Ok)?;
    let room = room.insert(kept);
    term(room).and_then(|()| y.scale_add(alpha, beta, room))
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry, A: Operator<S, G>, B: Operator<S, G>>
    Operator<S, G> for SumOf<A, B, S, G>
{
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        let ((alpha, a), (beta, b)) = (&self.first, &self.second);
        a.apply(x, y)?;
        add_term(&self.rooms[0], [*alpha, *beta], y, |room| b.apply(x, room))
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        let ((alpha, a), (beta, b)) = (&self.first, &self.second);
        a.apply_adjoint(x, y)?;
        let factors = [alpha.conjugate(), beta.conjugate()];
        add_term(&self.rooms[1], factors, y, |room| b.apply_adjoint(x, room))
    }

    fn as_source(&self) -> Option<&dyn Any> {
        self.first.1.as_source().or(self.second.1.as_source())
    }

    fn follow(&self, a: &dyn Operator<S, G>) -> Result<()> {
        self.first.1.follow(a).and(self.second.1.follow(a))
    }
}

/// Aᴴ·A, which is Hermitian and semi-definite for any A.
pub struct Normal<A, S: Tensor, G> {
    a: A,
    room: Mutex<Distributed<S, G>>,
}

impl<A, S: Tensor, G: Geometry> Normal<A, S, G> {
    /// `range` is the geometry of A·x.
    pub fn new(a: A, range: &G, context: &Context) -> Result<Self> {
        Ok(Self { a, room: Mutex::new(Distributed::zeros(range, context)?) })
    }
}

impl<S: Tensor, G: Geometry, A: Operator<S, G>> Operator<S, G> for Normal<A, S, G> {
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        let room = &mut self.room.lock();
        self.a.apply(x, room).and_then(|()| self.a.apply_adjoint(room, y))
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.apply(x, y)
    }

    fn as_source(&self) -> Option<&dyn Any> {
        self.a.as_source()
    }

    fn follow(&self, a: &dyn Operator<S, G>) -> Result<()> {
        self.a.follow(a)
    }
}
