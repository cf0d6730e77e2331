//! The WebAssembly core of the npm package: [`stanlift_bindings`], with JavaScript's values. `src/core.ts` wraps it.
//!
//! It is empty on other targets, so that the workspace builds with only Rust installed.
#![cfg(target_family = "wasm")]

mod flat;
mod host;
mod values;

use std::sync::atomic::Ordering;

use stanlift::Terms;
use stanlift::sampler::display_name;
use stanlift_bindings::{Error, Host, Model, Value};
use wasm_bindgen::prelude::*;

use values::Thrown;

/// Runs a method of the shared interface.
#[wasm_bindgen]
pub fn call(method: &str, named: &JsValue) -> Result<JsValue, Thrown> {
    Ok(values::to_js(stanlift_bindings::call(method, values::from_js(named), &host::new())?))
}

/// The version of the package.
#[wasm_bindgen]
pub fn version() -> String {
    env!("CARGO_PKG_VERSION").to_owned()
}

/// Spells a column of Stan CSV as a program would.
#[wasm_bindgen(js_name = displayName)]
pub fn spell(column: &str) -> String {
    display_name(column)
}

/// A model, a fit or a file, which JavaScript owns.
#[wasm_bindgen]
pub struct Held(Value);

#[wasm_bindgen]
impl Held {
    /// Another owner of the same thing.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Held {
    fn model(&self) -> Result<&Model, Error> {
        match &self.0 {
            Value::Model(model) => Ok(model),
            _ => Err(Error::argument("`model` must be a model, but is another handle")),
        }
    }
}

/// Evaluates a log density by the call that the sampler makes.
#[wasm_bindgen]
pub struct Density {
    density: stanlift_bindings::Density,
    host: Host,
}

#[wasm_bindgen]
impl Density {
    /// Compiles the gradient.
    #[wasm_bindgen(constructor)]
    pub fn new(model: &Held, jacobian: bool, constants: bool) -> Result<Self, Thrown> {
        let host = host::new();
        Ok(Self { density: model.model()?.density(Terms { jacobian, constants }, &host)?, host })
    }

    /// The log density and then its gradient, from the last of so many evaluations.
    pub fn evaluate(&mut self, point: &[f64], times: u32) -> Result<Vec<f64>, Thrown> {
        self.host.cancelled.store(false, Ordering::Relaxed);
        let mut result = vec![0.0; 1 + self.density.dim()];
        for _ in 0..times {
            result[0] = self.density.gradient(point, &mut result[1..])?;
        }
        Ok(result)
    }
}
