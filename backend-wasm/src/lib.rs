//! Translates stanlift's IR to WebAssembly with f64x2.
