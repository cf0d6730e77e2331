//! Turns unconstrained points into rows of output.

use crate::{Draw, Evaluator, Failure, Fatal, Model, Stats};

/// The room for one chain's rows, and the message of its first rejection, which is slow to get.
#[derive(Clone, Debug)]
pub struct Outputs {
    values: Vec<f64>,
    first_rejection: Option<String>,
}

impl Outputs {
    /// Makes room for the model's columns.
    pub fn new(model: &impl Model) -> Self {
        Self { values: vec![f64::NAN; model.columns().len()], first_rejection: None }
    }

    /// Computes the output at `position`, which runs generated quantities.
    pub fn at(&mut self, evaluator: &mut impl Evaluator, position: &[f64], stats: Stats) -> Result<Draw<'_>, Fatal> {
        let rejection = match evaluator.constrain(position, &mut self.values) {
            Ok(()) => None,
            Err(Failure::Rejected) => {
                Some(self.first_rejection.get_or_insert_with(|| evaluator.explain_constrain(position)).as_str())
            }
            Err(Failure::Fatal(fatal)) => return Err(fatal),
        };
        Ok(Draw { stats, values: &self.values, rejection })
    }
}
