//! The metric, held as the linear map that takes a standard normal to an approximation of the posterior.

mod estimate;
mod panels;

use pulp::Arch;

pub(crate) use self::estimate::estimate;
use self::panels::Panels;
use crate::Adaptation;

/// The form of the metric that warmup learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    /// Low-rank with as many directions as save more time than they cost, which may be none.
    #[default]
    Auto,
    /// A scale for each parameter.
    Diagonal,
    /// The same, and a correction along every direction that is found to need one.
    LowRank,
}

impl Metric {
    /// Every form.
    pub const ALL: &[Self] = &[Self::Auto, Self::Diagonal, Self::LowRank];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Diagonal => "diagonal",
            Self::LowRank => "low-rank",
        }
    }
}

/// The map `x = origin + step × scales × stretch(z)`, where `stretch` lengthens a few orthogonal directions.
///
/// A leapfrog step of length one with a unit metric in `z` is a step of the adapted size and metric in `x`.
pub(crate) struct Frame {
    pub(crate) origin: Vec<f64>,
    pub(crate) step_size: f64,
    scales: Vec<f64>,
    /// A row for each direction.
    components: Panels,
    /// A column for each direction, times what the stretch adds to its length.
    extensions: Panels,
    weights: Vec<f64>,
    arch: Arch,
}

impl Frame {
    pub(crate) fn new(adaptation: &Adaptation, origin: &[f64]) -> Self {
        let (dim, directions) = (origin.len(), &adaptation.directions);
        let gains: Vec<f64> = directions.iter().map(|direction| direction.variance.sqrt() - 1.0).collect();
        Self {
            origin: origin.to_vec(),
            step_size: adaptation.step_size,
            scales: adaptation.inverse_metric.iter().map(|variance| variance.sqrt()).collect(),
            components: Panels::new(directions.len(), dim, |k, i| directions[k].vector[i]),
            extensions: Panels::new(dim, directions.len(), |i, k| gains[k] * directions[k].vector[i]),
            weights: vec![0.0; directions.len()],
            arch: Arch::new(),
        }
    }

    /// Writes the position `x` of `z`.
    #[inline]
    pub(crate) fn locate(&mut self, z: &[f64], x: &mut [f64]) {
        vectorised(
            self.arch,
            #[inline(always)]
            || {
                x.copy_from_slice(z);
                self.stretch(x);
                for ((x, origin), scale) in x.iter_mut().zip(&self.origin).zip(&self.scales) {
                    *x = origin + self.step_size * scale * *x;
                }
            },
        );
    }

    /// Turns a gradient with respect to `x` into one with respect to `z`.
    #[inline]
    pub(crate) fn pull_back(&mut self, by_x: &[f64], by_z: &mut [f64]) {
        vectorised(
            self.arch,
            #[inline(always)]
            || {
                for ((by_z, by_x), scale) in by_z.iter_mut().zip(by_x).zip(&self.scales) {
                    *by_z = self.step_size * scale * by_x;
                }
                self.stretch(by_z);
            },
        );
    }

    #[inline(always)]
    fn stretch(&mut self, vector: &mut [f64]) {
        if !self.weights.is_empty() {
            self.components.multiply(vector, &mut self.weights, |weight, product| *weight = product);
            self.extensions.multiply(&self.weights, vector, |entry, product| *entry += product);
        }
    }
}

/// Runs `work`, which must be inlined, with the widest vectors at hand. No sum is reordered, so results are the same.
#[inline(always)]
fn vectorised(arch: Arch, work: impl FnOnce()) {
    arch.dispatch(work);
}
