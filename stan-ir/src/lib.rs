//! The autodiff IR of stanlift and its passes.
