//! The order of a point's coordinates and of a draw's columns.

use approx::assert_relative_eq;
use expect_test::{Expect, expect};
use stanlift::{Backend, Block, Element, Layout};

use crate::support::{model, ok};

/// Shows the draw at the point 1, 2, 3, ….
#[track_caller]
fn check(source: &str, expected: &Expect) {
    for &backend in Backend::ALL {
        let model = model(source, backend);
        let point: Vec<_> = (1..=model.dim()).map(|k| k as f64).collect();
        let draw = ok(model.constrain(&point, 0)).values;
        let pairs: Vec<_> = model.columns().iter().zip(&draw).map(|(name, value)| format!("{name}={value}")).collect();
        expected.assert_eq(&pairs.join(" "));
        assert_eq!(ok(model.unconstrain(&draw[..point.len()])), point);
    }
}

#[test]
fn arrays_are_read_last_index_fastest_and_written_first_index_fastest() {
    check(
        "parameters { array[2, 2] real a; array[2] matrix[2, 2] m; }",
        &expect![
            "a.1.1=1 a.2.1=3 a.1.2=2 a.2.2=4 m.1.1.1=5 m.2.1.1=9 m.1.2.1=6 m.2.2.1=10 m.1.1.2=7 m.2.1.2=11 m.1.2.2=8 m.2.2.2=12"
        ],
    );
}

#[test]
fn the_fields_of_a_tuple_lie_together() {
    check(
        "parameters { array[2, 2] tuple(real, vector[1]) t; tuple(complex, array[2] tuple(real, real)) u; }",
        &expect![
            "t.1.1:1=1 t.1.1:2.1=2 t.2.1:1=3 t.2.1:2.1=4 t.1.2:1=5 t.1.2:2.1=6 t.2.2:1=7 t.2.2:2.1=8 u:1.real=9 u:1.imag=10 u:2.1:1=11 u:2.1:2=12 u:2.2:1=13 u:2.2:2=14"
        ],
    );
}

#[test]
fn empty_variables_and_locals_have_no_columns() {
    check(
        "parameters { matrix[0, 3] none; complex_vector[2] z; }
        transformed parameters { array[2000000000] tuple(vector[0], array[0] real) nothing; { real local = 1; } }
        generated quantities { int n = 7; }",
        &expect!["z.1.real=1 z.1.imag=2 z.2.real=3 z.2.imag=4 n=7"],
    );
}

#[test]
fn unconstrain_inverts_bounds_that_depend_on_earlier_parameters() {
    let source = "parameters { real<upper=3> a; array[2] tuple(vector<lower=a, upper=[4, 5]'>[2], simplex[3]) t; }";
    let point = [0.3, -0.2, 0.9, 0.1, -1.0, 0.4, 0.5, 0.6, -0.7];
    for &backend in Backend::ALL {
        let model = model(source, backend);
        let mut draw = ok(model.constrain(&point, 0)).values;
        assert_relative_eq!(ok(model.unconstrain(&draw))[..], point[..], epsilon = 1e-12);
        draw[1] = 4.5;
        assert!(model.unconstrain(&draw).unwrap_err().to_string().contains("4.5"));
    }
}

#[test]
fn variables_know_their_place() {
    let model = model("parameters { real a; array[2] simplex[3] p; } generated quantities { int n; }", Backend::Interp);
    let [_, p, n] = model.variables() else { panic!("there are three variables") };
    assert_eq!((&p.name[..], p.block, p.columns.clone(), p.coordinates.clone()), ("p", Block::Parameters, 1..7, 1..5));
    assert_eq!(p.layout, Layout { sizes: vec![2, 3], element: Element::Real });
    assert_eq!((n.columns.clone(), n.coordinates.len(), &n.layout.element), (7..8, 0, &Element::Int));
}
