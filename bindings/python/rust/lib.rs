//! The module `stanlift._native`, which is [`stanlift_bindings`] for CPython. `_native.pyi` declares it.

mod convert;
mod density;
mod interrupt;
mod watch;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{density::Density, watch::call};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
