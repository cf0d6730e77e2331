//! One Markov chain, stepped a draw at a time.

use std::cell::RefCell;
use std::rc::Rc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::nuts::{Nuts, Shared};
use crate::{Adaptation, ChainError, Draw, Error, Evaluator, Failure, Model, Settings, Stats, init};

/// A chain whose draws are decided by the model, the settings and its number.
pub struct Chain<E: Evaluator> {
    number: usize,
    shared: Rc<RefCell<Shared<E>>>,
    /// Absent if the model has no parameters.
    nuts: Option<Nuts<E>>,
    warmup_left: usize,
    position: Box<[f64]>,
    stats: Stats,
    values: Vec<f64>,
    first_rejection: Option<String>,
}

impl<E: Evaluator> Chain<E> {
    /// Starts the chain with this `number`, counted from zero, at a point that it finds itself.
    pub fn new<'m, M>(model: &'m M, settings: &Settings, number: usize) -> Result<Self, Error>
    where
        M: Model<Evaluator<'m> = E>,
    {
        Self::start(model, settings, number, |evaluator, rng| init::find(evaluator, model.dim(), rng))
    }

    /// Starts the chain at exactly this unconstrained `position`.
    pub fn starting_at<'m, M>(model: &'m M, settings: &Settings, number: usize, position: &[f64]) -> Result<Self, Error>
    where
        M: Model<Evaluator<'m> = E>,
    {
        Error::require(position.len() == model.dim(), "the length of the initial point", model.dim(), position.len())?;
        Self::start(model, settings, number, |evaluator, _| match init::diagnose(evaluator, position)? {
            Some(reason) => Err(ChainError::BadInitialPoint(reason)),
            None => Ok(position.to_vec()),
        })
    }

    fn start<'m, M>(
        model: &'m M,
        settings: &Settings,
        number: usize,
        locate: impl FnOnce(&mut E, &mut ChaCha8Rng) -> Result<Vec<f64>, ChainError>,
    ) -> Result<Self, Error>
    where
        M: Model<Evaluator<'m> = E>,
    {
        settings.validate()?;
        let failed = |cause: ChainError| cause.in_chain(number);
        let evaluator = model.evaluator(settings.seed, number).map_err(|fatal| failed(fatal.into()))?;
        let mut chain = Self {
            number,
            shared: Shared::new(evaluator),
            nuts: None,
            warmup_left: settings.warmup_for(model.dim()),
            position: Box::default(),
            stats: Stats::default(),
            values: vec![f64::NAN; model.columns().len()],
            first_rejection: None,
        };
        if model.dim() > 0 {
            let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
            // Counting down keeps clear of the streams that an evaluator is likely to derive from the same seed.
            rng.set_stream(u64::MAX - number as u64);
            chain.position = locate(&mut chain.shared.borrow_mut().evaluator, &mut rng).map_err(failed)?.into();
            chain.nuts =
                Some(Nuts::new(Rc::clone(&chain.shared), settings, &chain.position, &mut rng).map_err(failed)?);
        }
        Ok(chain)
    }

    /// Moves to the next draw. The first [`warmup_left`](Self::warmup_left) steps adapt; any number may follow.
    pub fn step(&mut self) -> Result<Stats, Error> {
        if let Some(nuts) = &mut self.nuts {
            (self.position, self.stats) = nuts.step().map_err(|cause| cause.in_chain(self.number))?;
        }
        self.warmup_left = self.warmup_left.saturating_sub(1);
        Ok(self.stats)
    }

    /// How many steps of warmup remain. A model without parameters has none.
    pub fn warmup_left(&self) -> usize {
        self.warmup_left
    }

    /// The present draw on the unconstrained scale.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// The step size and metric as of the latest step.
    pub fn adaptation(&self) -> Adaptation {
        self.nuts.as_ref().map(|nuts| nuts.adaptation.clone()).unwrap_or_default()
    }

    /// Computes the output for the present draw, which runs generated quantities.
    pub fn output(&mut self) -> Result<Draw<'_>, Error> {
        let evaluator = &mut self.shared.borrow_mut().evaluator;
        let rejection = match evaluator.constrain(&self.position, &mut self.values) {
            Ok(()) => None,
            Err(Failure::Rejected) => {
                Some(self.first_rejection.get_or_insert_with(|| evaluator.explain_constrain(&self.position)).as_str())
            }
            Err(Failure::Fatal(fatal)) => return Err(ChainError::Model(fatal).in_chain(self.number)),
        };
        Ok(Draw { stats: self.stats, values: &self.values, rejection })
    }
}
