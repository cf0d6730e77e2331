//! Converts to and from JavaScript's values, which `src/values.ts` describes.

use js_sys::{Float64Array, Object, Uint8Array};
use stanlift_bindings::{Array, Error, Kind, Value};
use wasm_bindgen::prelude::*;

use crate::Held;

#[wasm_bindgen(raw_module = "../dist/values.js")]
extern "C" {
    type Handle;
    #[wasm_bindgen(constructor)]
    fn new(held: Held) -> Handle;
    #[wasm_bindgen(method)]
    fn lend(this: &Handle) -> Held;

    type NdArray;
    #[wasm_bindgen(constructor)]
    fn new(kind: &str, shape: &[usize], values: &[f64]) -> NdArray;
    #[wasm_bindgen(method, getter)]
    fn kind(this: &NdArray) -> String;
    #[wasm_bindgen(method, getter)]
    fn shape(this: &NdArray) -> Vec<usize>;
    #[wasm_bindgen(method, getter)]
    fn values(this: &NdArray) -> Vec<f64>;

    type Tuple;
    #[wasm_bindgen(constructor)]
    fn new(fields: js_sys::Array) -> Tuple;
    #[wasm_bindgen(method, getter)]
    fn fields(this: &Tuple) -> js_sys::Array;
}

#[wasm_bindgen(raw_module = "../dist/error.js")]
extern "C" {
    type StanError;
    #[wasm_bindgen(constructor)]
    fn new(description: JsValue) -> StanError;
}

/// An error that JavaScript gets as a `StanError`.
pub struct Thrown(Error);

impl<E: Into<Error>> From<E> for Thrown {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        StanError::new(to_js(error.into())).into()
    }
}

/// Every whole number below this one is exact in JavaScript.
const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;

pub fn to_js(value: Value) -> JsValue {
    let list = |items: Vec<Value>| items.into_iter().map(to_js).collect::<js_sys::Array>();
    match value {
        Value::Null => JsValue::NULL,
        Value::Bool(flag) => flag.into(),
        Value::Whole(number) if number < EXACT => (number as f64).into(),
        Value::Whole(number) => number.into(),
        Value::Number(number) => number.into(),
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => Uint8Array::from(&bytes[..]).into(),
        Value::Array(Array { kind, shape, numbers }) => NdArray::new(kind.name(), &shape, &numbers).into(),
        Value::List(items) => list(items).into(),
        Value::Tuple(fields) => Tuple::new(list(fields)).into(),
        Value::Record(fields) => {
            let entry = |(name, value): (String, Value)| Value::List(vec![name.into(), value]);
            Object::from_entries(&list(fields.into_iter().map(entry).collect())).unwrap_throw().into()
        }
        Value::Model(_) | Value::Fit(_) | Value::File(_) => Handle::new(Held(value)).into(),
    }
}

pub fn from_js(value: &JsValue) -> Value {
    let list = |items: &js_sys::Array| items.iter().map(|item| from_js(&item)).collect();
    if let Some(number) = value.as_f64() {
        Value::Number(number)
    } else if let Some(text) = value.as_string() {
        Value::Text(text)
    } else if let Some(flag) = value.as_bool() {
        Value::Bool(flag)
    } else if let Ok(number) = u64::try_from(value.clone()) {
        Value::Whole(number)
    } else if let Some(numbers) = value.dyn_ref::<Float64Array>() {
        numbers.to_vec().into()
    } else if let Some(items) = value.dyn_ref() {
        Value::List(list(items))
    } else if let Some(bytes) = value.dyn_ref::<Uint8Array>() {
        Value::Bytes(bytes.to_vec())
    } else if let Some(handle) = value.dyn_ref::<Handle>() {
        handle.lend().0
    } else if let Some(array) = value.dyn_ref::<NdArray>() {
        let kind = Kind::ALL.iter().copied().find(|kind| kind.name() == array.kind()).unwrap_or(Kind::Real);
        Value::Array(Array { kind, shape: array.shape(), numbers: array.values() })
    } else if let Some(tuple) = value.dyn_ref::<Tuple>() {
        Value::Tuple(list(&tuple.fields()))
    } else if value.is_object() {
        let field = |entry: JsValue| {
            let entry: js_sys::Array = entry.unchecked_into();
            (entry.get(0).as_string().unwrap_or_default(), from_js(&entry.get(1)))
        };
        Value::Record(Object::entries(value.unchecked_ref::<Object>()).iter().map(field).collect())
    } else {
        Value::Null
    }
}
