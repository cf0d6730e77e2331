//! Where each parameter lies in an unconstrained point.

use approx::assert_relative_eq;
use stanlift::Backend;

use crate::support::{model, ok};

#[test]
fn only_arrays_of_tuples_go_first_index_fastest() {
    let source = "parameters { array[2, 2] real plain; array[2, 2] tuple(real, real) pairs; }
        model { target += plain[2, 1] + 2 * pairs[2, 1].2; }";
    let (_, gradient) = ok(model(source, Backend::Interp).gradient(&[0.0; 12]));
    assert_relative_eq!(gradient[..], [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
}
