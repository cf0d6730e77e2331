//! The log likelihood of each observation, found from a program's own statements.

use std::collections::{BTreeMap, HashMap};

use stanlift_ir::Origin;
use stanlift_kernels::random::Rng;

use crate::sampler::{self, ChainDraws, Draw, Loo, Sink};
use crate::stack::deep;
use crate::{Draws, Error, FitError, Function, Model};

/// The log likelihood of each observation at each draw of a fit.
#[derive(Clone, Debug)]
pub struct LogLikelihood {
    /// A column `log_lik.N` for each observation, in the order in which the program meets them.
    pub terms: Draws,
    /// What messages call each observation: `y #3` is the third whose variate is written `y`.
    pub names: Vec<String>,
    /// Where the observations come from.
    pub sites: Vec<ObservedSite>,
}

/// A statement that gives data a distribution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObservedSite {
    /// The variate, as it is written.
    pub variate: String,
    /// The line, counted from 1.
    pub line: usize,
    /// How many observations it holds.
    pub observations: usize,
}

impl LogLikelihood {
    /// The sites in words, each with its line and its number of observations.
    pub fn origin(&self) -> String {
        let describe = |site: &ObservedSite| format!("{} at line {} ({})", site.variate, site.line, site.observations);
        self.sites.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// Cross-validates the fit that it was computed at.
    pub fn loo(&self, fit: &Draws, threads: usize) -> Result<Loo, Error> {
        Ok(Loo::of_terms(fit, &self.terms, &self.names, threads)?)
    }
}

impl Model {
    /// The log likelihood of each observation at each draw of `fit`, which needs a column for each parameter.
    ///
    /// An observation is an element of a `~` statement, or of a density added to the target, whose variate is data.
    /// Its term keeps every constant, and includes any truncation. A likelihood that cannot be split is an error.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Model, Settings};
    ///
    /// let source = "data { vector[3] y; } parameters { real mu; } model { mu ~ normal(0, 1); y ~ normal(mu, 1); }";
    /// let model = Model::new(source, &Data::from_json(r#"{"y": [0.5, 1, 0]}"#)?, Backend::default())?;
    /// let fit = model.sample(&Settings::default())?;
    /// let loo = model.log_likelihood(&fit)?.loo(&fit, 1)?;
    /// assert_eq!(loo.observations.len(), 3);
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn log_likelihood(&self, fit: &Draws) -> Result<LogLikelihood, Error> {
        let places = self.places_of_parameters(fit.columns())?;
        let mut instance = self.instantiate(Function::LogLikelihood)?;
        let mut environment = self.options.muted(Rng::new(0, 0));
        let (mut chains, mut owners) = (Vec::new(), None);
        for (chain, draws) in fit.chains().iter().enumerate() {
            for (draw, (row, &stats)) in draws.rows().zip(draws.stats()).enumerate() {
                self.options.poll().map_err(|stop| Error::Run(stop.into()))?;
                let parameters = self.parameters_in(row, &places, chain, draw)?;
                let output = instance.collect(&parameters, &mut environment).map_err(|stop| {
                    match self.run_error(stop, Function::LogLikelihood, &parameters, Rng::new(0, 0)) {
                        cause if cause.is_rejection => FitError::Draw { chain, draw, cause: cause.into() }.into(),
                        error => Error::Run(error),
                    }
                })?;
                let pairs = output.as_chunks::<2>().0;
                if chains.is_empty() {
                    chains = fit.room_alike(pairs.len())?;
                }
                let owners =
                    owners.get_or_insert_with(|| pairs.iter().map(|&[site, _]| site as u32).collect::<Vec<_>>());
                if pairs.len() != owners.len() {
                    return Err(FitError::Observations { first: owners.len(), later: pairs.len() }.into());
                }
                let values = &pairs.iter().map(|&[_, term]| term).collect::<Vec<_>>();
                chains[chain].draw(&Draw { stats, values, rejection: None }).map_err(|_| FitError::Memory)?;
            }
        }
        match owners {
            None => Err(sampler::LooError::TooFewDraws(0).into()),
            Some(owners) if owners.is_empty() => Err(FitError::NoObservations.into()),
            Some(owners) => Ok(self.described(chains, &owners)),
        }
    }

    /// Names the columns of `chains`, given the origin of the site that each belongs to.
    fn described(&self, chains: Vec<ChainDraws>, owners: &[u32]) -> LogLikelihood {
        let (sources, sited) = (&self.bound.program().sources, deep(|| self.bound.with_sites()));
        let site = |origin| {
            let span = sited.variate_at(Origin(origin)).expect("an observed site has a variate");
            let variate = sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
            ObservedSite { variate, line: sources.locate(span).line, observations: 0 }
        };
        let mut sites = BTreeMap::new();
        let mut counts = HashMap::<String, usize>::new();
        let name = |&owner: &u32| {
            let site = sites.entry(owner).or_insert_with(|| site(owner));
            site.observations += 1;
            format!("{} #{}", site.variate, counts.entry(site.variate.clone()).and_modify(|n| *n += 1).or_insert(1))
        };
        let names = owners.iter().map(name).collect();
        let columns = (1..=owners.len()).map(|number| format!("log_lik.{number}")).collect();
        LogLikelihood { terms: Draws::new(columns, chains), names, sites: sites.into_values().collect() }
    }
}
