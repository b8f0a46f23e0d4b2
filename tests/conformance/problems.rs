//! Matrices with the traits of real problems, for tests and benchmarks. Each rank makes its own rows.

use relama::Result;
use relama::prelude::*;

/// A number in [−1, 1) that depends only on the seed and the index.
pub fn noise(seed: u64, index: u64) -> f64 {
    let key = (seed << 48 ^ index).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    2.0 * fastrand::Rng::with_seed(key).f64() - 1.0
}

fn from_rows(
    len: u64,
    world: &Communicator,
    context: &Context,
    mut row: impl FnMut(u64, &mut Vec<u32>, &mut Vec<f64>),
) -> Result<SparseMatrix<f64>> {
    let rows = Distribution::block(len, world)?;
    let (mut offsets, mut indexes, mut values) = (vec![0], Vec::new(), Vec::new());
    for index in rows.local_indexes() {
        row(index, &mut indexes, &mut values);
        offsets.push(indexes.len());
    }
    SparseMatrix::from_local_csr(&rows, &rows, &offsets, &indexes, &values, context)
}

/// Diffusion on an n³ grid with Dirichlet borders. `conductance` is that of the link along an axis
/// into a site, whose coordinate there may be n.
pub fn diffusion(
    n: u64,
    conductance: impl Fn([u64; 3], usize) -> f64,
    world: &Communicator,
    context: &Context,
) -> Result<SparseMatrix<f64>> {
    from_rows(n.pow(3), world, context, |row, indexes, values| {
        let (site, mut diagonal) = ([row % n, row / n % n, row / n / n], 0.0);
        for (axis, stride) in [1, n, n * n].into_iter().enumerate() {
            let above = std::array::from_fn(|other| site[other] + u64::from(other == axis));
            for (link, is_inside, column) in [
                (site, site[axis] > 0, row.wrapping_sub(stride)),
                (above, above[axis] < n, row + stride),
            ] {
                let conductance = conductance(link, axis);
                diagonal += conductance;
                indexes.extend(is_inside.then_some(column as u32));
                values.extend(is_inside.then_some(-conductance));
            }
        }
        indexes.push(row as u32);
        values.push(diagonal);
    })
}

/// Random conductances between 1/2 and 3/2.
pub fn variable([x, y, z]: [u64; 3], axis: usize) -> f64 {
    1.0 + 0.5 * noise(7 + axis as u64, x << 32 | y << 16 | z)
}

/// One axis conducts 1,000 times as well as the others.
pub fn anisotropic(_: [u64; 3], axis: usize) -> f64 {
    if axis == 1 { 1.0 } else { 1e-3 }
}

/// Cubes of 8³ sites, of which a random third conduct 10⁶ times as well as the rest.
pub fn jumps([x, y, z]: [u64; 3], _: usize) -> f64 {
    if noise(3, (x / 8) << 32 | (y / 8) << 16 | (z / 8)) > 1.0 / 3.0 { 1e6 } else { 1.0 }
}

/// A symmetric matrix of a graph whose degrees follow a power law, with 16 entries a row on average.
pub fn graph(len: u64, world: &Communicator, context: &Context) -> Result<SparseMatrix<f64>> {
    let rows = Distribution::block(len, world)?;
    // A few nodes draw most edges, and they lie anywhere.
    let node =
        |seed, edge| ((noise(seed, edge).abs().powi(3) * len as f64) as u64 * 2_654_435_761) % len;
    let edges = rows.local_indexes().flat_map(|row| 8 * row..8 * row + 8).flat_map(|edge| {
        let (from, to, weight) = (edge / 8, node(1, edge), noise(2, edge));
        [(from, to, weight), (to, from, weight)]
    });
    SparseMatrix::assemble(&rows, &rows, edges, |sum, term| *sum += term, context)
}

/// Tetrahedra between n³ jittered nodes, fixed on the face before x = 0. Layers of cells are mirrored at
/// random, so a node has 6 to 26 neighbours, and the nodes are shuffled within cubes of 8³.
pub struct Mesh {
    n: u64,
    /// The place in the grid of each node, and the reverse.
    places: Vec<u32>,
    numbers: Vec<u32>,
}

type Point = [f64; 3];

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Mesh {
    pub fn new(n: u64) -> Self {
        let mut places = Vec::from_iter(0..n.pow(3) as u32);
        let cube = |place: u64| [place / n / n / 8, place / n % n / 8, place % n / 8];
        places.sort_by_cached_key(|&place| (cube(place.into()), noise(4, place.into()).to_bits()));
        let mut numbers = vec![0; places.len()];
        (0..).zip(&places).for_each(|(number, &place)| numbers[place as usize] = number);
        Self { n, places, numbers }
    }

    fn site(&self, node: u64) -> [i64; 3] {
        let (place, n) = (u64::from(self.places[node as usize]), self.n);
        [place % n, place / n % n, place / n / n].map(|x| x as i64)
    }

    fn position(site: [i64; 3]) -> Point {
        let key = site.iter().fold(0, |key, &x| key << 16 | (x + 1) as u64);
        std::array::from_fn(|axis| site[axis] as f64 + 0.2 * noise(10 + axis as u64, key))
    }

    /// Tells `visit` each free corner of each tetrahedron at a node: its number, the volume, and the
    /// gradients of the node's hat function and of the corner's.
    fn for_each_pair(&self, node: u64, mut visit: impl FnMut(u32, f64, Point, Point)) {
        const ORDERS: [[usize; 3]; 6] =
            [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let (here, n) = (self.site(node), self.n as i64);
        let near: [Point; 27] = std::array::from_fn(|k| {
            Self::position(std::array::from_fn(|axis| {
                (here[axis] + k as i64 / 3_i64.pow(axis as u32) % 3 - 1).max(-1)
            }))
        });
        let position = |site: [i64; 3]| {
            near[(0..3)
                .map(|axis| (site[axis] - here[axis] + 1) * 3_i64.pow(axis as u32))
                .sum::<i64>() as usize]
        };
        let cells = (0..8).map(|corner| {
            std::array::from_fn::<i64, 3, _>(|axis| here[axis] - (corner >> axis & 1))
        });
        for cell in
            cells.filter(|cell| cell.iter().all(|&x| x < n - 1) && cell[1] >= 0 && cell[2] >= 0)
        {
            let is_mirrored =
                [0, 1, 2].map(|axis| noise(20 + axis as u64, (cell[axis] + 1) as u64) > 0.0);
            for order in ORDERS {
                let mut corners =
                    [[0, 1, 2].map(|axis| cell[axis] + i64::from(is_mirrored[axis])); 4];
                for (k, axis) in order.into_iter().enumerate() {
                    corners[k + 1] = corners[k];
                    corners[k + 1][axis] += if is_mirrored[axis] { -1 } else { 1 };
                }
                let Some(own) = corners.iter().position(|&corner| corner == here) else { continue };
                let points = corners.map(position);
                let edge =
                    |k: usize| [0, 1, 2].map(|axis| points[1 + k % 3][axis] - points[0][axis]);
                let cross = |a: Point, b: Point| {
                    [0, 1, 2]
                        .map(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
                };
                let six_volumes = dot(edge(0), cross(edge(1), edge(2)));
                let [a, b, c] =
                    [0, 1, 2].map(|k| cross(edge(k + 1), edge(k + 2)).map(|x| x / six_volumes));
                let gradients = [[0, 1, 2].map(|axis| -a[axis] - b[axis] - c[axis]), a, b, c];
                for ([x, y, z], gradient) in
                    corners.into_iter().zip(gradients).filter(|([x, ..], _)| *x >= 0)
                {
                    visit(
                        self.numbers[(x + n * (y + n * z)) as usize],
                        six_volumes.abs() / 6.0,
                        gradients[own],
                        gradient,
                    );
                }
            }
        }
    }

    /// A matrix with `size` unknowns at each node. `entry` gives an integrand from the two unknowns
    /// and the two gradients.
    fn matrix(
        &self,
        size: usize,
        entry: impl Fn([usize; 2], Point, Point) -> f64,
        world: &Communicator,
        context: &Context,
    ) -> Result<SparseMatrix<f64>> {
        from_rows(self.n.pow(3) * size as u64, world, context, |row, indexes, values| {
            let first = indexes.len();
            self.for_each_pair(row / size as u64, |node, volume, own, other| {
                let column = node * size as u32;
                let known = indexes[first..].iter().position(|&known| known == column);
                let at = first + known.unwrap_or(indexes.len() - first);
                if known.is_none() {
                    indexes.extend(column..column + size as u32);
                    values.resize(indexes.len(), 0.0);
                }
                (0..size).for_each(|j| {
                    values[at + j] += volume * entry([row as usize % size, j], own, other)
                });
            });
        })
    }

    /// The Laplacian, by linear finite elements.
    pub fn laplacian(&self, world: &Communicator, context: &Context) -> Result<SparseMatrix<f64>> {
        self.matrix(1, |_, own, other| dot(own, other), world, context)
    }

    /// Linear elasticity with Poisson's ratio 0.3, in the same way.
    pub fn elasticity(&self, world: &Communicator, context: &Context) -> Result<SparseMatrix<f64>> {
        let entry = |[i, j]: [usize; 2], own: Point, other: Point| {
            1.5 * own[i] * other[j] + own[j] * other[i] + if i == j { dot(own, other) } else { 0.0 }
        };
        self.matrix(3, entry, world, context)
    }

    /// The three translations and the three rotations.
    pub fn rigid_motions(&self, a: &SparseMatrix<f64>) -> Result<Vec<Vector<f64>>> {
        let motion = |k: usize| {
            Vector::from_fn(a.row_distribution(), a.context(), |row| {
                let (point, i) = (Self::position(self.site(row / 3)), row as usize % 3);
                match (k < 3, (i + 3 - k % 3) % 3) {
                    (true, turn) => f64::from(turn == 0),
                    (false, 1) => -point[(k + 2) % 3],
                    (false, 2) => point[(k + 1) % 3],
                    _ => 0.0,
                }
            })
        };
        (0..6).map(motion).collect()
    }
}
