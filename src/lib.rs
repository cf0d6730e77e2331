//! stanlift.
