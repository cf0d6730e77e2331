//! A progress bar for each running chain. They show only on a terminal.

use std::sync::OnceLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use stanlift::sampler::Progress;

use crate::note;

const TEMPLATE: &str = "chain {prefix:>2} {bar:36} {pos:>6}/{len} {msg:8} {eta:>4} left";

/// The bars of one run. Dropping them clears them.
pub struct Bars {
    display: MultiProgress,
    bars: Vec<OnceLock<ProgressBar>>,
}

impl Bars {
    pub fn new(chains: usize) -> Self {
        Self { display: MultiProgress::new(), bars: vec![OnceLock::new(); chains] }
    }

    /// Writes a line to standard error, above the bars.
    pub fn printer(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let display = self.display.clone();
        move |line| display.suspend(|| note(line))
    }

    pub fn show(&self, Progress { chain, done, warmup, total }: Progress) {
        if done == 0 && !self.display.is_hidden() {
            let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
            let bar = ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear);
            self.bars[chain]
                .get_or_init(|| self.display.add(bar.with_prefix((chain + 1).to_string()).with_message("warmup")));
        }
        let Some(bar) = self.bars[chain].get() else { return };
        if done == warmup {
            bar.set_message("sampling");
        }
        bar.set_position(done as u64);
        if done == total {
            bar.finish_and_clear();
            self.display.remove(bar);
        }
    }
}
