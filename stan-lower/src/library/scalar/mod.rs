//! Constants, and functions of scalars, most of which apply to each number of a container.

mod complex;

use super::Registry;

pub(super) fn register(registry: &mut Registry) {
    complex::register(registry);
}
