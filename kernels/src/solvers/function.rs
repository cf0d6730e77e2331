//! A user's function at a point, with the storage for its value and Jacobian.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef};

use super::{FIXED, PARAMETERS};
use crate::linalg::product::multiply_views;
use crate::linalg::scratch::{Scratch, require_room};
use crate::linalg::vector::{column, dot, unrolled};
use crate::{Callback, Fault};

/// The relative increment that balances truncation against rounding in a forward difference.
pub(super) const INCREMENT: f64 = 1.5e-8;
/// Up to this many multiplications, plain loops beat a tuned product.
const PLAIN_WORK: usize = 512;

pub(super) struct Function<'a> {
    callback: &'a mut dyn Callback,
    fixed: &'a [f64],
    /// The solver's variables, then the parameters.
    pub x: Scratch,
    pub value: Scratch,
    /// The gradient of each entry of the value in turn.
    pub gradients: Scratch,
}

impl<'a> Function<'a> {
    /// It can only be evaluated until it is given room [for its Jacobian](Self::with_jacobian).
    pub fn new(callback: Option<&'a mut dyn Callback>, inputs: &[&'a [f64]], variables: usize, values: usize) -> Self {
        let mut x = Scratch::zeros(variables + inputs[PARAMETERS].len());
        x[variables..].copy_from_slice(inputs[PARAMETERS]);
        Self {
            callback: callback.expect("a solver is given a callback"),
            fixed: inputs[FIXED],
            gradients: Scratch::zeros(0),
            x,
            value: Scratch::zeros(values),
        }
    }

    /// Makes room for the Jacobian, and requires as much again for a matrix to be factorised.
    pub fn with_jacobian(self) -> Result<Self, Fault> {
        require_room(2 * self.value.len(), self.x.len())?;
        Ok(Self { gradients: Scratch::zeros(self.value.len() * self.x.len()), ..self })
    }

    /// Appends zeros, which the function ignores, until `x` and each gradient have at least this length.
    pub fn pad_to(&mut self, len: usize) {
        if len > self.x.len() {
            let unpadded = std::mem::replace(&mut self.x, Scratch::zeros(len));
            self.x[..unpadded.len()].copy_from_slice(&unpadded);
            self.gradients = Scratch::zeros(self.value.len() * len);
        }
    }

    pub fn is_differentiable(&self) -> bool {
        self.callback.is_differentiable()
    }

    /// Finds the value.
    #[inline]
    pub fn evaluate(&mut self) -> Result<(), Fault> {
        self.callback.evaluate(&self.x, self.fixed, &mut self.value)
    }

    /// Finds the value and every gradient.
    #[inline]
    pub fn differentiate(&mut self) -> Result<(), Fault> {
        self.callback.differentiate(&self.x, self.fixed, &mut self.value, &mut self.gradients)
    }

    /// Finds the value and at least the derivatives in `variables`. If they have to be forward differences,
    /// each variable is moved by at least its `least_increment`.
    pub fn linearise(&mut self, variables: Range<usize>, least_increment: impl Fn(usize) -> f64) -> Result<(), Fault> {
        if self.is_differentiable() {
            return self.differentiate();
        }
        self.evaluate()?;
        let mut moved = Scratch::zeros(self.value.len());
        for j in variables {
            let centre = self.x[j];
            self.x[j] += (INCREMENT * centre.abs()).max(least_increment(j)).copysign(centre);
            self.callback.evaluate(&self.x, self.fixed, &mut moved)?;
            for (i, (moved, value)) in moved.iter().zip(&*self.value).enumerate() {
                self.gradients[j + i * self.x.len()] = (moved - value) / (self.x[j] - centre);
            }
            self.x[j] = centre;
        }
        Ok(())
    }

    /// The gradient of entry `i` of the value, as last found.
    #[inline]
    pub fn gradient(&self, i: usize) -> &[f64] {
        column(&self.gradients, self.x.len(), i)
    }

    /// The Jacobian, as last found.
    pub fn jacobian(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.gradients, self.value.len(), self.x.len())
    }

    /// Adds to each column of `changes` the derivative along that of `directions`, which move `x` from `first` on.
    /// Each has the length of the value.
    #[inline]
    pub fn add_changes(&self, first: usize, directions: &[f64], changes: &mut [f64]) {
        unrolled(
            self.value.len(),
            #[inline(always)]
            |n| {
                if n * directions.len() > PLAIN_WORK {
                    let count = directions.len() / n;
                    let directions = MatRef::from_column_major_slice(directions, n, count);
                    let changes = MatMut::from_column_major_slice_mut(changes, n, count);
                    return multiply_views(changes, Accum::Add, 1.0, self.jacobian().subcols(first, n), directions);
                }
                for (direction, change) in directions.chunks_exact(n).zip(changes.chunks_exact_mut(n)) {
                    (0..n).for_each(|i| change[i] += dot(&self.gradient(i)[first..][..n], direction));
                }
            },
        );
    }

    /// Writes the Jacobian's columns from `first` on, as many as fit.
    #[inline]
    pub fn write_jacobian(&self, first: usize, columns: &mut [f64]) {
        let n = self.value.len();
        for i in 0..n {
            for (column, &entry) in columns.chunks_exact_mut(n).zip(&self.gradient(i)[first..]) {
                column[i] = entry;
            }
        }
    }
}
