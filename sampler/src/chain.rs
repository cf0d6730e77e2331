//! One Markov chain, stepped a draw at a time.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::nuts::Nuts;
use crate::warmup::Warmup;
use crate::{Adaptation, ChainError, Draw, Error, Evaluator, Model, Outputs, Point, Settings, Stats, init};

/// A chain whose draws are decided by the model, the settings and its number.
///
/// [`Settings::draws`], `thin`, `save_warmup` and `variables` are for whoever steps it to honour.
pub struct Chain<E: Evaluator> {
    number: usize,
    nuts: Nuts<E>,
    rng: ChaCha8Rng,
    max_tree_depth: u32,
    adaptation: Adaptation,
    /// Absent if the adaptation was given.
    warmup: Option<Warmup>,
    warmup_left: usize,
    stats: Stats,
    outputs: Outputs,
}

impl<E: Evaluator> Chain<E> {
    /// Starts the chain with this `number`, counted from zero.
    pub fn new<'m, M>(model: &'m M, settings: &Settings, number: usize) -> Result<Self, Error>
    where
        M: Model<Evaluator<'m> = E>,
    {
        settings.validate_for(model)?;
        let failed = |cause: ChainError| cause.in_chain(number);
        let mut evaluator = model.evaluator(settings.seed, number).map_err(|fatal| failed(fatal.into()))?;
        let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
        // Counting down keeps clear of the streams that an evaluator is likely to derive from the same seed.
        rng.set_stream(u64::MAX - number as u64);
        let (start, adaptation, warmup) = match model.dim() {
            0 => (Point { position: Vec::new(), log_density: 0.0, gradient: Vec::new() }, Adaptation::default(), None),
            dim => {
                let given = in_turn(&settings.inits, number);
                let start =
                    init::find(&mut evaluator, dim, settings.init_radius, given, true, &mut rng).map_err(failed)?;
                let reused = in_turn(&settings.adaptations, number);
                let adaptation = reused.cloned().unwrap_or_else(|| Warmup::guess(&start));
                (start, adaptation, reused.is_none().then(|| Warmup::new(settings, dim)))
            }
        };
        Ok(Self {
            number,
            nuts: Nuts::new(evaluator, start, &adaptation),
            rng,
            max_tree_depth: settings.max_tree_depth,
            adaptation,
            warmup,
            warmup_left: settings.warmup_for(model.dim()),
            stats: Stats::default(),
            outputs: Outputs::new(model),
        })
    }

    /// Moves to the next draw. The first [`warmup_left`](Self::warmup_left) steps adapt; any number may follow.
    pub fn step(&mut self) -> Result<Stats, Error> {
        if self.position().is_empty() {
            return Ok(self.stats);
        }
        let warmup = self.warmup.as_mut().filter(|_| self.warmup_left > 0);
        let depth = warmup.as_deref().map_or(u32::MAX, Warmup::depth_limit).min(self.max_tree_depth);
        self.stats = self.nuts.step(depth, &mut self.rng).map_err(|cause| cause.in_chain(self.number))?;
        if let Some(warmup) = warmup {
            if warmup.learn(&mut self.adaptation, self.nuts.point(), self.stats.accept_stat) {
                self.nuts.set_metric(&self.adaptation);
            }
            self.nuts.set_step_size(self.adaptation.step_size);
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
        &self.nuts.point().position
    }

    /// The step size and metric of the next step.
    pub fn adaptation(&self) -> &Adaptation {
        &self.adaptation
    }

    /// Computes the output for the present draw, which runs generated quantities.
    pub fn output(&mut self) -> Result<Draw<'_>, Error> {
        let draw = self.outputs.at(&mut *self.nuts.evaluator(), &self.nuts.point().position, self.stats);
        draw.map_err(|fatal| ChainError::Model(fatal).in_chain(self.number))
    }
}

/// The item of the chain with this `number`, when chains take `items` in turn.
fn in_turn<T>(items: &[T], number: usize) -> Option<&T> {
    number.checked_rem(items.len()).map(|index| &items[index])
}
