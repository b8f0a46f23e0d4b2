//! What ReliQ writes as `each` and `all` loops: site arithmetic, neighbours, shifts and the Laplacian.

use relama::prelude::*;

type Real3x3 = Matrix<f64, 3, 3>;

/// The second difference along one direction, written by hand.
#[derive(Clone, PartialEq, Eq)]
struct SecondDifference {
    direction: usize,
}

impl<S: Tensor> Kernel<S> for SecondDifference {
    type Parameters = (Out<S>, In<S>, Around<S>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, here, around): &Self::Parameters) {
        let (forward, backward) =
            (s.neighbour(around, self.direction), s.neighbour(around, 4 + self.direction));
        s.set(out, forward + backward - s.get(here) - s.get(here));
    }
}

pub(crate) fn main() -> relama::Result<()> {
    let (context, world) = (Context::best()?, Communicator::world()?);
    let lattice = Lattice::new([8, 8, 8, 16], &world)?;
    let (site, unit) = ([3, 0, 0, 5], Real3x3::identity());
    let a = Field::from_fn(&lattice, &context, |[x, _, _, t]| unit * (x * x + t) as f64)?;
    let b = Field::filled(&lattice, unit * 2.0, &context)?;
    let mut c = a.zeros_like()?;
    let show = |name: &str, field: &Field<Real3x3, 4>, expected: f64| {
        let found = field.get(site)?;
        println!("{name:24} {}", found[(0, 0)]);
        assert_eq!(found, unit * expected);
        relama::Result::Ok(())
    };

    c.assign(&a)?;
    show("copy", &c, 14.0)?;
    c.assign(3.0 * &a)?;
    show("scalar product", &c, 42.0)?;
    c.assign(&a * &b)?;
    show("matrix product", &c, 28.0)?;
    c.assign(&a + &b)?;
    show("sum", &c, 16.0)?;
    c.update(|c| &a * &b + c)?;
    show("a·b + c", &c, 44.0)?;

    // Neighbours, in an expression and in a kernel.
    c.assign(a.shift(X, 1) + a.shift(X, -1) - 2.0 * &a)?;
    show("second difference", &c, 2.0)?;
    let stencil = LatticeStencil::nearest_neighbours();
    SecondDifference { direction: T }.launch((&mut c, &a, a.around(&stencil)))?;
    show("the same along t", &c, 0.0)?;

    c.assign(a.shift(T, 1))?;
    show("shift", &c, 15.0)?;
    StencilOperator::laplacian(&lattice, &context)?.apply(&a, &mut c)?;
    show("Laplacian", &c, 2.0)?;

    // The same arithmetic in a loop on the host.
    let (a, b) = (a.sites()?, b.sites()?);
    let mut sites = c.sites_mut()?;
    for (coordinates, a) in a.iter() {
        sites.set(coordinates, a * b.get(coordinates)? + a * 2.5)?;
    }
    show("host loop", &c, 63.0)
}
