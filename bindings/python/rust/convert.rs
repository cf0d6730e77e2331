//! Python objects to and from values. `_values.py` has already made the objects plain.

use numpy::{Complex64, Element, IntoPyArray, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyList, PyString, PyTuple};
use stanlift_bindings::{Array, Error, Kind, Value};

/// Keeps a model, a fit or a file alive.
#[pyclass(frozen, module = "stanlift._native")]
struct Handle(Value);

pub fn from_python(object: &Bound<PyAny>) -> PyResult<Value> {
    let items = || object.try_iter()?.map(|item| from_python(&item?)).collect::<PyResult<Vec<_>>>();
    Ok(if object.is_none() {
        Value::Null
    } else if let Ok(flag) = object.cast::<PyBool>() {
        flag.is_true().into()
    } else if object.is_instance_of::<PyInt>() {
        object.extract().map(Value::Whole).or_else(|_| object.extract().map(Value::Number))?
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_string_lossy().into_owned().into()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Value::Bytes(bytes.as_bytes().to_vec())
    } else if object.is_instance_of::<PyList>() {
        Value::List(items()?)
    } else if object.is_instance_of::<PyTuple>() {
        Value::Tuple(items()?)
    } else if let Ok(record) = object.cast::<PyDict>() {
        let fields = record.iter().map(|(name, value)| Ok((name.extract()?, from_python(&value)?)));
        Value::Record(fields.collect::<PyResult<_>>()?)
    } else if let Ok(handle) = object.cast::<Handle>() {
        handle.get().0.clone()
    } else if let Ok(array) = object.cast::<PyArrayDyn<f64>>() {
        Value::Array(Array { kind: Kind::Real, shape: array.shape().to_vec(), numbers: elements(array)? })
    } else if let Ok(array) = object.cast::<PyArrayDyn<Complex64>>() {
        let numbers = elements(array)?.into_iter().flat_map(|number| [number.re, number.im]).collect();
        Value::Array(Array { kind: Kind::Complex, shape: array.shape().to_vec(), numbers })
    } else {
        Value::Number(object.extract()?)
    })
}

/// The elements, last index fastest. An array that was unpickled from a network's buffer may be misaligned.
fn elements<T: Element>(array: &Bound<PyArrayDyn<T>>) -> PyResult<Vec<T>> {
    if array.is_c_contiguous() && array.is_aligned() {
        return Ok(array.to_vec()?);
    }
    Ok(array.call_method0("copy")?.cast::<PyArrayDyn<T>>()?.to_vec()?)
}

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let each = |items: Vec<Value>| items.into_iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>();
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Whole(number) => number.into_bound_py_any(py),
        Value::Number(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => PyBytes::new(py, &bytes).into_bound_py_any(py),
        Value::Array(array) => to_numpy(py, array),
        Value::List(items) => each(items)?.into_bound_py_any(py),
        Value::Tuple(fields) => PyTuple::new(py, each(fields)?)?.into_bound_py_any(py),
        Value::Record(fields) => {
            let record = PyDict::new(py);
            fields.into_iter().try_for_each(|(name, value)| record.set_item(name, to_python(py, value)?))?;
            Ok(record.into_any())
        }
        handle @ (Value::Model(_) | Value::Fit(_) | Value::File(_)) => Handle(handle).into_bound_py_any(py),
    }
}

fn to_numpy(py: Python<'_>, Array { kind, shape, numbers }: Array) -> PyResult<Bound<'_, PyAny>> {
    let flat = match kind {
        Kind::Real => numbers.into_pyarray(py).into_any(),
        Kind::Int => Vec::from_iter(numbers.into_iter().map(|number| number as i64)).into_pyarray(py).into_any(),
        Kind::Complex => numbers.into_pyarray(py).call_method1("view", ("complex128",))?,
    };
    flat.call_method1("reshape", (shape,))
}

/// The exception that `_errors.py` makes of an error.
pub fn raised(py: Python, error: Error) -> PyErr {
    let make = || py.import("stanlift._errors")?.call_method1("from_record", (to_python(py, error.into())?,));
    make().map_or_else(|failure| failure, PyErr::from_value)
}
