//! Distributions of one number.
//!
//! Each is defined once, by its parameters' domains and by formulas for one element: the terms of its log density, the
//! log probability of either tail, and a draw. Signatures, broadcasting, checks and dropped constants follow from that.

mod broadcast;
mod definition;
mod density;
mod quadrature;
mod tail;

mod bounded;
mod categorical;
mod counts;
mod positive;
mod regression;
mod trials;
mod unbounded;
mod wiener;

pub(super) use categorical::{draw_category, probabilities};

use super::Registry;

pub(super) fn register(registry: &mut Registry) {
    let families = [
        bounded::register,
        categorical::register,
        counts::register,
        positive::register,
        regression::register,
        trials::register,
        unbounded::register,
        wiener::register,
    ];
    families.into_iter().for_each(|register| register(registry));
}
