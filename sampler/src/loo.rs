//! Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry, 2017).

use std::{fmt, io};

use crate::names::variable;
use crate::summary::{map_columns, mean_efficiency};
use crate::table::{Table, fixed, list};
use crate::vector::{log_sum_exp, variance};
use crate::{ChainDraws, Draws, display_name, pareto_k_limit, pareto_smooth};

/// How well a model predicts each observation from the others. It displays as a table, with advice.
#[derive(Clone, Debug, PartialEq)]
pub struct Loo {
    /// The expected log predictive density, summed over the observations. Higher is better.
    pub elpd: Estimate,
    /// The effective number of parameters.
    pub p: Estimate,
    /// The number of draws.
    pub draws: usize,
    /// Each observation's part.
    pub observations: Vec<Observation>,
}

/// A sum over the observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The sum.
    pub value: f64,
    /// Its standard error, from how much the observations differ.
    pub se: f64,
}

/// One observation's part in a [`Loo`].
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// What messages call it.
    pub name: String,
    /// Its log predictive density, given the other observations.
    pub elpd: f64,
    /// How much higher that is when it is given too.
    pub p: f64,
    /// The Pareto k of its importance ratios. Above [`pareto_k_limit`], its `elpd` is unreliable.
    pub pareto_k: f64,
}

/// Why there is no cross-validation.
#[derive(Debug, thiserror::Error)]
pub enum LooError {
    /// The fit lacks the variable of this name.
    #[error("the fit has no variable called {0}")]
    NoVariable(String),
    /// There are fewer than two draws.
    #[error("cross-validation needs many draws, but the fit has {0}")]
    TooFewDraws(usize),
    /// A log likelihood is infinite or NaN.
    #[error("the log likelihood {name} is {value} in some draws, but must be finite")]
    NotFinite {
        /// The observation.
        name: String,
        /// Its log likelihood.
        value: f64,
    },
    /// Threads could not be started.
    #[error("could not start a thread: {0}")]
    Thread(#[from] io::Error),
}

impl Loo {
    /// Cross-validates a fit in which each element of the variable `name` is the log likelihood of one observation.
    pub fn new(fit: &Draws, name: &str, threads: usize) -> Result<Self, LooError> {
        let (terms, others): (Vec<_>, Vec<_>) =
            (0..fit.columns().len()).partition(|&k| variable(&fit.columns()[k]) == name);
        if terms.is_empty() {
            return Err(LooError::NoVariable(name.to_owned()));
        }
        let name = |column: usize| display_name(&fit.columns()[column]);
        Self::of_columns(fit, &terms, name, mean_efficiency(fit, &others, threads)?, threads)
    }

    /// Cross-validates a fit, given the log likelihoods at its draws: a column of `terms` for each of `names`.
    pub fn of_terms(fit: &Draws, terms: &Draws, names: &[String], threads: usize) -> Result<Self, LooError> {
        let all = |draws: &Draws| Vec::from_iter(0..draws.columns().len());
        let efficiency = mean_efficiency(fit, &all(fit), threads)?;
        Self::of_columns(terms, &all(terms), |column| names[column].clone(), efficiency, threads)
    }

    fn of_columns(
        terms: &Draws,
        columns: &[usize],
        name: impl Fn(usize) -> String + Sync,
        efficiency: f64,
        threads: usize,
    ) -> Result<Self, LooError> {
        let rows: Vec<_> = terms.chains().iter().flat_map(ChainDraws::rows).collect();
        if rows.len() < 2 {
            return Err(LooError::TooFewDraws(rows.len()));
        }
        let observe = |column, values: Vec<f64>| Observation::new(name(column), &values, efficiency);
        let observations: Vec<_> =
            map_columns(&rows, columns, threads, observe)?.into_iter().collect::<Result<_, _>>()?;
        let total = |part: fn(&Observation) -> f64| {
            let parts: Vec<f64> = observations.iter().map(part).collect();
            Estimate { value: parts.iter().sum(), se: (variance(&parts) * (parts.len() as f64 - 1.0)).sqrt() }
        };
        Ok(Self { elpd: total(|it| it.elpd), p: total(|it| it.p), draws: rows.len(), observations })
    }

    /// The observations whose Pareto k is too high, worst first.
    pub fn unreliable(&self) -> Vec<&Observation> {
        let limit = pareto_k_limit(self.draws);
        let mut unreliable: Vec<_> = self.observations.iter().filter(|it| it.pareto_k > limit).collect();
        unreliable.sort_by(|a, b| b.pareto_k.total_cmp(&a.pareto_k));
        unreliable
    }
}

impl Observation {
    fn new(name: String, log_likelihoods: &[f64], efficiency: f64) -> Result<Self, LooError> {
        if let Some(&value) = log_likelihoods.iter().find(|value| !value.is_finite()) {
            return Err(LooError::NotFinite { name, value });
        }
        let mut weighted: Vec<f64> = log_likelihoods.iter().map(|value| -value).collect();
        let pareto_k = pareto_smooth(&mut weighted, efficiency);
        weighted.iter_mut().zip(log_likelihoods).for_each(|(log_weight, value)| *log_weight += value);
        let elpd = log_sum_exp(&weighted);
        let within_sample = log_sum_exp(log_likelihoods) - (log_likelihoods.len() as f64).ln();
        Ok(Self { name, elpd, p: within_sample - elpd, pareto_k })
    }
}

impl fmt::Display for Loo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, limit, unreliable) = (self.observations.len(), pareto_k_limit(self.draws), self.unreliable());
        let mut estimates = Table::new(["", "estimate", "se"]);
        let looic = Estimate { value: -2.0 * self.elpd.value, se: 2.0 * self.elpd.se };
        for (name, Estimate { value, se }) in [("elpd_loo", self.elpd), ("p_loo", self.p), ("looic", looic)] {
            estimates.row([name.to_owned(), fixed(value, 2), fixed(se, 2)]);
        }
        let worst = unreliable.iter().filter(|it| it.pareto_k > 1.0).count();
        let mut shapes = Table::new(["Pareto k", "count", "share"]);
        let classes = [
            (format!("good, up to {limit:.2}"), count - unreliable.len()),
            ("bad, up to 1".to_owned(), unreliable.len() - worst),
            ("very bad, above 1".to_owned(), worst),
        ];
        for (class, members) in classes {
            shapes.row([class, members.to_string(), format!("{:.1}%", 100.0 * members as f64 / count as f64)]);
        }
        let observations = if count == 1 { "observation" } else { "observations" };
        write!(f, "From {} draws of {count} {observations}.\n\n{estimates}\n{shapes}", self.draws)?;
        if unreliable.is_empty() {
            return Ok(());
        }
        writeln!(
            f,
            "\nwarning: Pareto k is above {limit:.2} for {}, so elpd_loo is unreliable and likely too high. The \
             posterior leans heavily on each of those: check them for errors, make the model more robust, or refit \
             without them.",
            list(&unreliable, |it| format!("{} ({:.2})", it.name, it.pareto_k)),
        )
    }
}
