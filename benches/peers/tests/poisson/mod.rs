//! The 7-point matrix with Dirichlet borders, and b = 1.

use relama_peers::System;

pub struct Poisson {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
    rhs: Vec<f64>,
}

impl Poisson {
    /// A cube of this side, with `diagonal(row)` in place of 6.
    pub fn new(side: u32, diagonal: impl Fn(u32) -> f64) -> Self {
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..side.pow(3) {
            let strides = [1, side, side * side].into_iter();
            let below = strides.clone().rev().filter(|s| row / s % side > 0).map(|s| row - s);
            let above = strides.filter(|s| row / s % side < side - 1).map(|s| row + s);
            for column in below.chain([row]).chain(above) {
                columns.push(column);
                values.push(if column == row { diagonal(row) } else { -1.0 });
            }
            offsets.push(columns.len() as u32);
        }
        Self { rhs: vec![1.0; offsets.len() - 1], offsets, columns, values }
    }

    pub fn system(&self) -> System<'_> {
        System {
            offsets: &self.offsets,
            columns: &self.columns,
            values: &self.values,
            rhs: &self.rhs,
        }
    }
}
