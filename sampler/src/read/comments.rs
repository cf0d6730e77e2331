//! What the comments of a Stan CSV file say about its rows.

use std::collections::HashMap;

use crate::{Adaptation, ChainDraws, Sink};

/// Stan's limit on the tree depth, for a file that does not state its own.
const DEFAULT_MAX_DEPTH: u32 = 10;

/// The comments so far.
#[derive(Default)]
pub(super) struct Comments {
    /// The first word of each `key = value`.
    settings: HashMap<String, String>,
    rows_before_draws: usize,
    max_depth: u32,
    /// What the chain has learned, from the end of warmup until the metric is complete.
    adaptation: Option<Adaptation>,
}

impl Comments {
    /// Takes a comment, without its `#`, and tells the chain that it belongs to.
    pub fn read(&mut self, comment: &str, chain: Option<&mut ChainDraws>) {
        // A spreadsheet pads every line to the width of the longest.
        let comment = comment.trim_end_matches([',', ';', '"', '\t', ' ']).trim_start();
        let setting = comment.split_once('=').map(|(key, value)| (key.trim(), value.split_whitespace().next()));
        if let Some((key, Some(value))) = setting {
            self.settings.insert(key.to_owned(), value.to_owned());
        }
        let Some(chain) = chain else { return };
        if comment == "Adaptation terminated" {
            (*chain, self.rows_before_draws) = (ChainDraws::default(), 0);
            self.adaptation = Some(Adaptation::default());
        }
        let Some(adaptation) = self.adaptation.as_mut().filter(|_| chain.stats().is_empty()) else { return };
        let numbers = comment.split([',', ';', '\t']).map(|text| text.trim_matches([' ', '"']).parse::<f64>());
        match (setting, numbers.collect::<Result<Vec<_>, _>>()) {
            (Some(("Step size", Some(size))), _) => adaptation.step_size = size.parse().unwrap_or(f64::NAN),
            (_, Ok(row)) => take_diagonal(&mut adaptation.inverse_metric, row, self.settings.get("metric")),
            _ => return,
        }
        _ = chain.adapted(adaptation);
    }

    /// Applies the settings so far to the chain whose header has been reached.
    pub fn begin_chain(&mut self) {
        let is = |key: &str, value: &str| self.settings.get(key).is_some_and(|it| it.eq_ignore_ascii_case(value));
        // CmdStan's spelling, then RStan's.
        let number = |keys: &[&str]| keys.iter().find_map(|&key| self.settings.get(key)?.parse::<u32>().ok());
        let has_warmup = (is("save_warmup", "1") || is("save_warmup", "true")) && !is("algorithm", "fixed_param");
        let warmup = number(&["num_warmup", "warmup"]).filter(|_| has_warmup).unwrap_or(0);
        // The first row of a variational fit is its mean.
        let skipped = warmup.div_ceil(number(&["thin"]).unwrap_or(1).max(1)) as usize;
        self.rows_before_draws = if is("method", "variational") { 1 } else { skipped };
        self.max_depth = number(&["max_depth", "max_treedepth"]).unwrap_or(DEFAULT_MAX_DEPTH);
        self.adaptation = None;
    }

    /// Whether the rows are a Markov chain's, which comments follow.
    pub fn is_of_sampler(&self) -> bool {
        self.settings.get("method").is_some_and(|method| method == "sample")
    }

    /// How many rows after the header are no draws of the posterior.
    pub fn rows_before_draws(&self) -> usize {
        self.rows_before_draws
    }

    pub fn max_depth(&self) -> u32 {
        self.max_depth
    }
}

/// Takes the whole of a diagonal metric, or one more element from the next row of a dense one.
fn take_diagonal(diagonal: &mut Vec<f64>, row: Vec<f64>, metric: Option<&String>) {
    if metric.is_some_and(|metric| metric == "dense_e") {
        diagonal.extend(row.get(diagonal.len()));
    } else if diagonal.is_empty() {
        *diagonal = row;
    }
}
