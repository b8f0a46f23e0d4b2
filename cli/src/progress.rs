//! The progress line, which shows only when standard error is a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use relama::Progress;

const REFRESH: Duration = Duration::from_millis(100);

/// It clears itself when dropped.
pub struct ProgressLine {
    bar: ProgressBar,
    shown: Option<Instant>,
}

impl ProgressLine {
    pub fn start(is_shown: bool) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
            .expect("the template is valid");
        let bar = if is_shown { ProgressBar::new_spinner() } else { ProgressBar::hidden() }
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(REFRESH);
        }
        Self { bar, shown: None }
    }

    pub fn stage(&self, stage: impl Into<String>) {
        self.bar.set_message(stage.into());
    }

    pub fn iteration(&mut self, Progress { iterations, residual, .. }: Progress, tolerance: f64) {
        if self.shown.is_none_or(|shown| shown.elapsed() >= REFRESH) {
            self.stage(format!(
                "iteration {iterations}, residual {residual:.2e} (aiming for {tolerance:e})"
            ));
            self.shown = Some(Instant::now());
        }
    }
}
