//! A picture of where a matrix is not zero.

use std::fmt::Write;
use std::path::Path;

use relama::{Communicator, Result};

use crate::svg::Drawing;

/// The longer side of the picture, and the most cells along it.
const SIDE: f64 = 640.0;
const MOST_CELLS: u64 = 320;
/// So that a vector can be seen.
const SHORTEST_SIDE: f64 = 24.0;
const MARGIN: f64 = 64.0;
/// From the emptiest cells to the fullest.
const SHADES: [&str; 4] = ["#7fa8d6", "#4f86c2", "#2a62a3", "#0f3d75"];

/// Draws all ranks' places. A large matrix has many in a cell, which is darker the more it has.
pub fn draw(
    path: &Path,
    title: &str,
    shape: [u64; 2],
    nonzeros: u64,
    places: impl Iterator<Item = [u64; 2]>,
    world: &Communicator,
) -> Result<()> {
    let longest = shape[0].max(shape[1]).max(1);
    let [height, width] =
        shape.map(|len| (SIDE * len as f64 / longest as f64).round().max(SHORTEST_SIDE));
    let step = longest.div_ceil(MOST_CELLS);
    let [rows, columns] = shape.map(|len| len.div_ceil(step).max(1) as usize);
    let mut cells = vec![0_u64; rows * columns];
    places.for_each(|[row, column]| {
        cells[(row / step) as usize * columns + (column / step) as usize] += 1
    });
    world.sum_each(&mut cells)?;

    let fullest = cells.iter().copied().max().unwrap_or(0) as f64;
    let shade = |count: &u64| {
        let level = (*count as f64).ln_1p() / fullest.ln_1p() * SHADES.len() as f64;
        (*count > 0).then_some((level as usize).min(SHADES.len() - 1))
    };
    let mut paths = SHADES.map(|_| String::new());
    for (row, cells) in cells.chunks(columns).enumerate() {
        let mut column = 0;
        for run in cells.chunk_by(|a, b| shade(a) == shade(b)) {
            if let Some(shade) = shade(&run[0]) {
                let _ = write!(paths[shade], "M{column} {row}h{0}v1h-{0}z", run.len());
            }
            column += run.len();
        }
    }

    let page = SIDE + 2.0 * MARGIN;
    let (mut drawing, left) =
        (Drawing::new(page, height + 2.0 * MARGIN, title), (page - width) / 2.0);
    let (across, down) = (width / columns as f64, height / rows as f64);
    for (path, shade) in paths.iter().zip(SHADES).filter(|(path, _)| !path.is_empty()) {
        drawing.shape(format_args!(
            "path transform=\"matrix({across} 0 0 {down} {left} {MARGIN})\" \
             shape-rendering=\"crispEdges\" fill=\"{shade}\" d=\"{path}\""
        ));
    }
    drawing.shape(format_args!(
        "rect x=\"{left}\" y=\"{MARGIN}\" width=\"{width}\" height=\"{height}\" fill=\"none\" stroke=\"#555\""
    ));
    let cell = if step > 1 { format!("; a cell is {step} × {step}") } else { String::new() };
    drawing.text([page / 2.0, MARGIN - 20.0], "middle", title);
    let caption = format!("{} × {}, {nonzeros} nonzeros{cell}", shape[0], shape[1]);
    drawing.text([page / 2.0, MARGIN + height + 28.0], "middle", caption);
    world.agree(if world.rank() == 0 { drawing.save(path) } else { Ok(()) })
}
