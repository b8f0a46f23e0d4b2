//! The convergence of a solve, as an SVG drawing.

use std::fmt::Write;
use std::path::Path;

use relama::{Attempt, Result};

use crate::svg::Drawing;

const PAGE: [f64; 2] = [720.0, 440.0];
/// The left, right, top and bottom of the axes.
const FRAME: [f64; 4] = [70.0, 690.0, 40.0, 390.0];
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
/// Longer histories are thinned to about this many points.
const POINTS: usize = 2000;

/// Draws each attempt's residuals after those of the one before, on a logarithmic scale.
pub fn draw(path: &Path, title: &str, attempts: &[Attempt], tolerance: f64) -> Result<()> {
    let runs = Vec::from_iter(
        attempts.iter().filter_map(|attempt| Some((attempt, attempt.outcome.as_ref().ok()?))),
    );
    let residuals = runs.iter().flat_map(|(_, report)| &report.history).chain([&tolerance]);
    let powers = residuals.map(|residual| residual.log10()).filter(|power| power.is_finite());
    let (low, high) =
        powers.fold((-1.0_f64, 0.0_f64), |(low, high), power| (low.min(power), high.max(power)));
    let (low, high) = (low.floor().max(-40.0), high.ceil().min(20.0));
    let total = runs.iter().map(|(_, report)| report.iterations).sum::<usize>().max(1);
    let [left, right, top, bottom] = FRAME;
    let x = |iteration: usize| left + (right - left) * iteration as f64 / total as f64;
    // Zero lies on the lower edge, and a NaN on the upper.
    let y = |power: f64| top + (bottom - top) * (high - power.min(high).max(low)) / (high - low);

    let mut page = Drawing::new(PAGE[0], PAGE[1], title);
    page.text([left.midpoint(right), 24.0], "middle", title);
    page.text([left.midpoint(right), bottom + 38.0], "middle", "iterations");
    page.text([8.0, top - 12.0], "start", "relative residual");
    for power in (low as i32..=high as i32).rev().step_by((high - low) as usize / 12 + 1) {
        let level = y(power.into());
        page.shape(format_args!(r##"path d="M{left} {level:.1}H{right}" stroke="#ddd""##));
        page.text([left - 8.0, level + 4.0], "end", format_args!("1e{power}"));
    }
    let mut steps = (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power)));
    for iteration in (0..=total).step_by(steps.find(|step| total / step <= 8).unwrap_or(1)) {
        page.shape(format_args!(r#"path d="M{:.1} {bottom}v5" stroke="black""#, x(iteration)));
        page.text([x(iteration), bottom + 19.0], "middle", iteration);
    }
    page.shape(format_args!(
        r#"path d="M{left} {top}V{bottom}H{right}" stroke="black" fill="none""#
    ));
    let level = y(tolerance.log10());
    page.shape(format_args!(
        r#"path d="M{left} {level:.1}H{right}" stroke="black" stroke-dasharray="5 4""#
    ));
    page.text([left + 6.0, level - 5.0], "start", "tolerance");

    let mut first = 0;
    for (index, ((attempt, report), colour)) in
        runs.into_iter().zip(COLOURS.into_iter().cycle()).enumerate()
    {
        let mut points = String::new();
        for k in (0..report.iterations).step_by(total / POINTS + 1).chain([report.iterations]) {
            let _ = write!(points, "{:.1},{:.1} ", x(first + k), y(report.history[k].log10()));
        }
        let (stroke, row) = (
            format!(r#"stroke="{colour}" stroke-width="2" fill="none""#),
            top + 16.0 * (index + 1) as f64,
        );
        page.shape(format_args!(r#"polyline points="{}" {stroke}"#, points.trim_end()));
        page.shape(format_args!(r#"path d="M{right} {}h-20" {stroke}"#, row - 4.0));
        page.text([right - 26.0, row], "end", format_args!("{attempt}: {}", report.status));
        first += report.iterations;
    }
    page.save(path)
}
