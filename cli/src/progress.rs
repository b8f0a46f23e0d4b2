//! The progress line, which shows only when standard error is a terminal.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use relama::Progress;
use relama::io::bytes_moved;

const REFRESH: Duration = Duration::from_millis(100);

/// It clears itself when dropped.
pub struct ProgressLine {
    bar: ProgressBar,
    shown: Option<Instant>,
}

impl ProgressLine {
    pub fn start(is_shown: bool) -> Self {
        let bar = if is_shown { ProgressBar::new_spinner() } else { ProgressBar::hidden() }
            .with_style(style())
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(REFRESH);
        }
        Self { bar, shown: None }
    }

    pub fn stage(&self, stage: impl Into<String>) {
        self.bar.set_style(style());
        self.bar.set_message(stage.into());
    }

    /// A stage of `reading` or `writing` a file.
    pub fn transfer(&self, action: &str, path: &Path) {
        self.stage(format!("{action} {}", path.display()));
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

/// The line also has the bytes of files that this rank has gone through from now on, if any.
fn style() -> ProgressStyle {
    let start = bytes_moved();
    let moved = move |_: &ProgressState, text: &mut dyn Write| {
        if bytes_moved() > start {
            let _ = write!(text, "{} ", HumanBytes(bytes_moved() - start));
        }
    };
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {moved}{wide_msg}");
    style.expect("the template is valid").with_key("moved", moved)
}
