//! The direct way to a log density and its gradient.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use stanlift::Terms;
use stanlift_bindings::{Error, Host, Model, Value};

use crate::convert::{from_python, raised};
use crate::interrupt;
use crate::watch::printing_host;

type Evaluator = Box<stanlift_bindings::Density>;
type Numbers<'py> = Bound<'py, PyArray1<f64>>;

/// A model's log density with some terms. Threads may evaluate it at once.
#[pyclass(frozen, module = "stanlift._native")]
pub struct Density {
    model: Model,
    terms: Terms,
    /// Whether Ctrl-C stops an evaluation, which costs two system calls. Only the main thread may use such a density.
    is_watched: bool,
    /// The evaluators that no thread is using.
    idle: Mutex<Vec<Evaluator>>,
}

#[pymethods]
impl Density {
    #[new]
    fn new(model: &Bound<PyAny>, jacobian: bool, constants: bool, is_watched: bool) -> PyResult<Self> {
        let Value::Model(model) = from_python(model)? else { return Err(PyTypeError::new_err("expected a model")) };
        Ok(Self { model, terms: Terms { jacobian, constants }, is_watched, idle: Mutex::default() })
    }

    fn value(&self, point: &Bound<PyAny>) -> PyResult<f64> {
        self.evaluate(&as_point(point)?, |evaluator, point| evaluator.value(point))
    }

    fn gradient<'py>(&self, point: &Bound<'py, PyAny>) -> PyResult<(f64, Numbers<'py>)> {
        let point = as_point(point)?;
        let gradient = PyArray1::zeros(point.py(), point.len(), false);
        // SAFETY: nothing else refers to the new array.
        let slopes = unsafe { gradient.as_slice_mut() }?;
        let value = self.evaluate(&point, |evaluator, point| evaluator.gradient(point, slopes))?;
        Ok((value, gradient))
    }
}

impl Density {
    /// Does `work` without the GIL.
    fn evaluate(
        &self,
        point: &Numbers,
        mut work: impl FnMut(&mut Evaluator, &[f64]) -> Result<f64, Error> + Send,
    ) -> PyResult<f64> {
        // SAFETY: `point` keeps the array alive, and nothing here writes to it. As with NumPy's own functions, the
        // caller's other threads must not either. A copy or a tracked borrow would take longer than many gradients.
        let numbers = unsafe { point.as_slice() }?;
        let mut run = || {
            let idle = self.idle().pop();
            let mut evaluator = idle.map_or_else(|| self.model.density(self.terms, &self.host()).map(Box::new), Ok)?;
            let outcome = work(&mut evaluator, numbers);
            self.idle().push(evaluator);
            outcome
        };
        let py = point.py();
        let outcome = if self.is_watched { interrupt::watching(py, || py.detach(&mut run))? } else { py.detach(run) };
        outcome.map_err(|error| raised(py, error))
    }

    fn host(&self) -> Host {
        Host { cancelled: if self.is_watched { interrupt::flag() } else { Arc::default() }, ..printing_host() }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Evaluator>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The same array if it is a run of doubles, and otherwise a copy that is.
fn as_point<'py>(point: &Bound<'py, PyAny>) -> PyResult<Numbers<'py>> {
    match point.cast::<PyArray1<f64>>() {
        Ok(array) if array.is_c_contiguous() && array.is_aligned() => Ok(array.clone()),
        _ => Ok(point.py().import("stanlift._values")?.call_method1("as_point", (point,))?.cast_into()?),
    }
}
