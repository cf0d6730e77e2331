//! Effect handlers, which change what a model's named sites mean without editing its program.

mod error;
mod handling;
mod predict;
mod prior;
mod trace;

use std::sync::Arc;

use stanlift_ir::handlers::{self, Weights};
use stanlift_ir::site::Role;

pub use self::error::HandlerError;
pub(crate) use self::handling::Handling;
pub use self::prior::PriorPredictive;
pub use self::trace::{Trace, TracedSite};
use crate::model::zeros;
use crate::routine::Routine;
use crate::stack::{Deep, deep};
use crate::{Backend, Block, Data, Error, Model};

/// A change to the sites that it names. A site is a parameter or a term of the target, and has its variable's name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Handler {
    /// Makes these values observations. A parameter leaves the point, and its distribution joins the likelihood.
    Condition(Data),
    /// Sets these variables and removes their distributions, so that they say nothing of their causes.
    Do(Data),
    /// Sets these variables. A parameter leaves the point, and its distribution stays in the prior.
    Substitute(Data),
    /// Substitutes the values of a [`Trace`], except where a name is not that of an unobserved parameter.
    Replay(Data),
    /// Hides these sites from inference and from later handlers.
    Block(Vec<String>),
    /// Scores only where the flag is 1. A site has one flag, or one for each element.
    Mask(Data),
    /// Multiplies scores by a positive factor. A site has one factor, or one for each element.
    Scale(Data),
    /// Draws the parameters that have no value yet from their prior, once, and substitutes them.
    Seed(u64),
}

impl Handler {
    /// What makes the handler with this name, in lower case, if it is one that takes values.
    pub fn of_values(name: &str) -> Option<fn(Data) -> Self> {
        Some(match name {
            "condition" => Self::Condition,
            "do" => Self::Do,
            "substitute" => Self::Substitute,
            "replay" => Self::Replay,
            "mask" => Self::Mask,
            "scale" => Self::Scale,
            _ => return None,
        })
    }
}

impl Model {
    /// The model with one more handler, which acts after those that it has. Every method works on the result.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Handler, Model};
    ///
    /// let source = "parameters { real a, b; } model { a ~ normal(0, 1); b ~ normal(a, 1); }";
    /// let model = Model::new(source, &Data::new(), Backend::default())?;
    /// let seen = model.handle(Handler::Condition(Data::new().with("b", 2.0)))?;
    /// let set = model.handle(Handler::Do(Data::new().with("b", 2.0)))?;
    /// assert_eq!(seen.gradient(&[0.0])?.1, [2.0]);
    /// assert_eq!(set.gradient(&[0.0])?.1, [0.0]);
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn handle(&self, handler: Handler) -> Result<Self, Error> {
        deep(|| {
            let handled = self.with_passes_of(&handler)?;
            let (Handler::Condition(values) | Handler::Do(values) | Handler::Substitute(values)) = &handler else {
                return Ok(handled);
            };
            if values.iter().all(|(name, _)| !matches!(self.bound.global(name), Some((_, Block::Data)))) {
                return Ok(handled);
            }
            // The transformed data must see the new values too.
            let mut data = self.bound.data();
            values.iter().for_each(|(name, value)| data.insert(name, value.clone()));
            let rebound = self.rebound(&data)?;
            handled.handling().handlers.iter().try_fold(rebound, |model, handler| model.with_passes_of(handler))
        })
    }

    /// The sites that a further handler could name, with their roles, in the order of the program.
    pub fn sites(&self) -> Vec<(String, Role)> {
        deep(|| self.handling().sites())
    }

    /// Its handlers, or else none.
    pub(crate) fn handling(&self) -> Arc<Deep<Handling>> {
        self.handling.clone().unwrap_or_else(|| Arc::new(Deep::new(Handling::new(&self.bound))))
    }

    fn with_passes_of(&self, handler: &Handler) -> Result<Self, Error> {
        let mut handling = Handling::clone(&self.handling());
        match handler {
            Handler::Condition(values) => handling.fix("condition", values, handlers::condition)?,
            Handler::Substitute(values) => handling.fix("substitute", values, handlers::substitute)?,
            Handler::Do(values) => {
                values.iter().try_for_each(|(name, _)| handling.require_statement(name))?;
                handling.fix("do", values, handlers::intervene)?;
            }
            Handler::Replay(values) => {
                let values = handling.unobserved_parameters_in(values)?;
                handling.fix("replay", &values, handlers::replay)?;
            }
            Handler::Block(names) => names.iter().try_for_each(|name| handling.push("block", name, handlers::block))?,
            Handler::Mask(flags) => {
                for (name, _) in flags.iter() {
                    let flags = weights(&handling, name, flags, "0 or 1", |flag| flag == 0.0 || flag == 1.0)?;
                    handling.push("mask", name, move |module, name| handlers::mask(module, name, &flags))?;
                }
            }
            Handler::Scale(factors) => {
                for (name, _) in factors.iter() {
                    let factors =
                        weights(&handling, name, factors, "positive and finite", |x| x > 0.0 && x.is_finite())?;
                    handling.push("scale", name, move |module, name| handlers::scale(module, name, &factors))?;
                }
            }
            &Handler::Seed(seed) => handling.fix("seed", &self.seeded_values(seed)?, handlers::replay)?,
        }
        handling.handlers.push(handler.clone());
        let handled = self.with_handling(handling);
        handled.check_given_values().map(|()| handled)
    }

    /// Fails if a value that a handler gave is outside its constraint at every point.
    fn check_given_values(&self) -> Result<(), Error> {
        let handling = self.handling();
        let module = handlers::without_latents(&handling.apply(handling.sited.lower_constrain(Block::Parameters)));
        let mut simulation = Routine::simulation(self, module, Backend::Interp)?;
        let (point, mut draw) = (zeros(self.dim())?, zeros(self.bound.width(Block::Parameters))?);
        Ok(simulation.run(&point, &mut draw).map(drop).map_err(|stop| simulation.explain(stop, &point))?)
    }
}

/// The weights that `given` has for a site, each of which must be `allowed`.
fn weights(
    handling: &Handling,
    name: &str,
    given: &Data,
    expected: &'static str,
    allowed: fn(f64) -> bool,
) -> Result<Weights, Error> {
    handling.require_statement(name)?;
    let (model, array) = (&handling.sited, given.get(name).and_then(|weights| weights.as_array()));
    if let Some(&found) = array.iter().flat_map(|(_, numbers)| numbers).find(|&&weight| !allowed(weight)) {
        return Err(handling.error(name, HandlerError::Weight { name: name.to_owned(), found, expected }));
    }
    if let Some(([], numbers)) = &array {
        return Ok(Weights::All(numbers[0]));
    }
    let variable = model.global(name).map(|(variable, _)| variable).filter(|&variable| model.is_plain(variable));
    let variable = variable.ok_or_else(|| handling.error(name, HandlerError::OneWeight(name.to_owned())))?;
    model.weights(variable, given).map(Weights::Each).map_err(|cause| handling.data_error(cause))
}
