//! The value and the score of each site at a point.

use std::collections::HashMap;

use stanlift_ir::handlers;
use stanlift_ir::site::{Form, Role, Site};

use crate::routine::Routine;
use crate::stack::deep;
use crate::{Backend, Block, Data, Datum, Error, Function, Model};

/// What one run of a model met.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The sites, in the order of the program.
    pub sites: Vec<TracedSite>,
}

/// What one run met of the sites with one name and role.
#[derive(Clone, Debug, PartialEq)]
pub struct TracedSite {
    /// The name.
    pub name: String,
    /// Where the value came from.
    pub role: Role,
    /// The value, if it is that of a parameter or of data.
    pub value: Option<Datum>,
    /// The scaled log density of each observation that is not masked, with every constant and no Jacobian.
    pub log_densities: Vec<f64>,
}

impl Trace {
    /// The values by name, as [`Handler::Replay`](crate::Handler::Replay) takes them.
    pub fn values(&self) -> Data {
        let values = self.sites.iter().filter_map(|site| Some((&site.name, site.value.clone()?)));
        values.fold(Data::new(), |values, (name, value)| values.with(name, value))
    }
}

impl Model {
    /// The value and the log density of each site at `point`.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Datum, Model};
    ///
    /// let model = Model::new("parameters { real<lower=0> x; } model { x ~ exponential(1); }", &Data::new(), Backend::default())?;
    /// let x = &model.trace(&[0.0])?.sites[0];
    /// assert_eq!((&x.value, &x.log_densities[..]), (&Some(Datum::from(1.0)), &[-1.0][..]));
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn trace(&self, point: &[f64]) -> Result<Trace, Error> {
        let (_, draw) = self.run_at(Function::Transform, point, self.bound.width(Block::TransformedParameters))?;
        deep(|| self.trace_of_draw(&draw, |_| true))
    }

    /// The trace of the sites that are `wanted`, at a draw that starts with the parameters.
    pub(super) fn trace_of_draw(&self, draw: &[f64], wanted: impl Fn(&Site) -> bool) -> Result<Trace, Error> {
        let handling = self.handling();
        let module = handling.apply(handling.sited.lower_trace());
        let mut simulation = Routine::simulation(self, handlers::trace(&module, &wanted), Backend::Interp)?;
        let mut recorded = HashMap::<u32, Vec<f64>>::new();
        let records = simulation.collect(&draw[..self.bound.width(Block::Parameters)])?;
        records.as_chunks().0.iter().for_each(|&[origin, x]| recorded.entry(origin as u32).or_default().push(x));

        let mut sites = Vec::<TracedSite>::new();
        for site in module.sites().into_iter().filter(|site| site.observation().is_none() && wanted(site)) {
            let numbers = recorded.remove(&module.messages[site.note].origin.0).unwrap_or_default();
            let place = sites.iter().position(|it| it.name == site.name && it.role == site.role).unwrap_or_else(|| {
                let known = self
                    .bound
                    .global(&site.name)
                    .filter(|&(_, it)| it < Block::Parameters || site.variable().is_some());
                let value = known.map(|(variable, _)| self.bound.datum(variable, &numbers));
                sites.push(TracedSite { name: site.name.clone(), role: site.role, value, log_densities: Vec::new() });
                sites.len() - 1
            });
            if site.form == Form::Statement {
                sites[place].log_densities.extend(numbers);
            }
        }
        Ok(Trace { sites })
    }
}
