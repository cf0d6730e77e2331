//! A family of functions.

use super::Registry;

pub(super) fn register(_: &mut Registry) {}
