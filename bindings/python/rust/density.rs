//! The direct way to a log density and its gradient.

use std::sync::{Mutex, MutexGuard, PoisonError};

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use stanlift::Terms;
use stanlift_bindings::{Error, Model, Value};

use crate::convert::{from_python, raised};
use crate::watch::printing_host;

type Evaluator = Box<stanlift_bindings::Density>;

/// A model's log density with some terms. Threads may evaluate it at once.
#[pyclass(frozen, module = "stanlift._native")]
pub struct Density {
    model: Model,
    terms: Terms,
    /// The evaluators that no thread is using.
    idle: Mutex<Vec<Evaluator>>,
}

#[pymethods]
impl Density {
    #[new]
    fn new(model: &Bound<PyAny>, jacobian: bool, constants: bool) -> PyResult<Self> {
        let Value::Model(model) = from_python(model)? else { return Err(PyTypeError::new_err("expected a model")) };
        Ok(Self { model, terms: Terms { jacobian, constants }, idle: Mutex::default() })
    }

    fn value(&self, point: &Bound<PyAny>) -> PyResult<f64> {
        self.evaluate(point, |evaluator, point| evaluator.value(&point))
    }

    fn gradient<'py>(&self, point: &Bound<'py, PyAny>) -> PyResult<(f64, Bound<'py, PyArray1<f64>>)> {
        let (value, gradient) = self.evaluate(point, |evaluator, point| {
            let mut gradient = vec![0.0; evaluator.dim()];
            evaluator.gradient(&point, &mut gradient).map(|value| (value, gradient))
        })?;
        Ok((value, PyArray1::from_vec(point.py(), gradient)))
    }
}

impl Density {
    /// Does `work` without the GIL, and so on a copy of the point, which Python may change meanwhile.
    fn evaluate<T: Send>(
        &self,
        point: &Bound<PyAny>,
        work: impl FnOnce(&mut Evaluator, Vec<f64>) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let numbers = match point.cast::<PyArray1<f64>>().map(PyArrayMethods::to_vec) {
            Ok(Ok(numbers)) => numbers,
            _ => converted(point)?,
        };
        let run = || {
            let idle = self.idle().pop();
            let mut evaluator =
                idle.map_or_else(|| self.model.density(self.terms, &printing_host()).map(Box::new), Ok)?;
            let outcome = work(&mut evaluator, numbers);
            self.idle().push(evaluator);
            outcome
        };
        point.py().detach(run).map_err(|error| raised(point.py(), error))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Evaluator>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The numbers of a point that is not a contiguous array of doubles.
#[cold]
fn converted(point: &Bound<PyAny>) -> PyResult<Vec<f64>> {
    let array = point.py().import("stanlift._values")?.call_method1("as_point", (point,))?;
    Ok(array.cast::<PyArray1<f64>>()?.to_vec()?)
}
