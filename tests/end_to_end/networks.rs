//! Programs of large matrix products: what the passes spare them, and that their answers are kept.

use approx::assert_relative_eq;
use stanlift::ir::Module;
use stanlift::sampler::variational::Elbo;
use stanlift::sampler::{Evaluator, Model as _};
use stanlift::{Backend, Data, Datum, Family, Function, Model, SviSettings};

/// The number of steps is known only at run time.
const PREAMBLE: &str = "
    transformed data { matrix[9, 30] x = to_matrix(sin(linspaced_vector(270, 1, 900)), 9, 30); }
    parameters { real s; row_vector[30] b; matrix[30, 30] w; array[3] matrix[30, 11] u; }
    model { int steps = s > 5 ? 2 : 3; matrix[9, 30] h = x * s;";

fn point(model: &Model) -> Vec<f64> {
    (0..model.dim()).map(|i| 0.3 * (i as f64).powi(2).cos()).collect()
}

/// The gradient as the compiled backends get it, once they have agreed with the interpreter.
fn compiled(statements: &str) -> Module {
    let bind = |backend| Model::new(&format!("{PREAMBLE} {statements} }}"), &Data::new(), backend).unwrap();
    let reference = bind(Backend::Interp);
    let (density, gradient) = reference.gradient(&point(&reference)).unwrap();
    for &backend in Backend::ALL {
        let (found_density, found) = bind(backend).gradient(&point(&reference)).unwrap();
        assert_relative_eq!(found_density, density, max_relative = 1e-11);
        assert_relative_eq!(found[..], gradient[..], max_relative = 1e-9, epsilon = 1e-9);
    }
    let mut last = Module::default();
    bind(Backend::default()).stages(Function::Gradient, |_, module| last = module.clone()).unwrap();
    last
}

#[test]
fn factors_are_read_in_place() {
    for (statements, copy) in [
        ("target += sum(tanh(x * w));", "real[900]"),
        ("target += sum(tanh(x * w'));", "real[900]"),
        ("target += sum(tanh(w' * h'));", "real[900]"),
        ("target += sum(tanh(h * u[2]));", "real[330]"),
        ("target += sum(tanh(u[steps]' * h'));", "real[330]"),
        ("target += sum(tanh(w * u[1]));", "real[900]"),
        ("for (t in 1:steps) h = tanh(h * w + rep_matrix(b, 9)); target += sum(h);", "real[900]"),
        ("array[3] matrix[30, 11] v = exp(u); for (t in 1:steps) target += sum(tanh(h * v[t]));", "real[330]"),
    ] {
        assert!(!compiled(statements).to_string().contains(copy), "{statements}");
    }
}

#[test]
fn a_copy_that_may_differ_from_its_original_is_kept() {
    for statements in [
        "matrix[30, 30] v = w; v[2, 3] = s; target += sum(tanh(h * v));",
        "matrix[30, 30] v = rep_matrix(s, 30, 30); for (t in 1:steps) { h = tanh(h * v); v = w; } target += sum(h);",
        "matrix[30, 30] v = rep_matrix(s, 30, 30); if (s > 5) v = w; target += sum(tanh(h * v));",
        "target += sum(tanh(h[:, 2:30] * w[2:30, :]));",
        "array[3] matrix[30, 11] v = u;
         for (t in 1:steps) { matrix[30, 11] old = v[1]; v[1] = sin(old); target += sum(tanh(h * old)); }",
    ] {
        assert!(!compiled(statements).to_string().contains("matmul_within"), "{statements}");
    }
}

#[test]
fn a_recurrence_of_unknown_length_saves_its_layers_in_pairs() {
    let layer = "h = fmax(h * w, 0.1) .* tanh(h + rep_matrix(b, 9));";
    for statements in [
        format!("for (t in 1:steps) {layer} target += sum(h);"),
        format!("while (steps > 0) {{ {layer} steps -= 1; }} target += sum(h);"),
    ] {
        assert!(compiled(&statements).to_string().contains("map tanh"), "{statements}");
    }
}

#[test]
fn threads_change_no_digit() {
    let source = "parameters { matrix[70, 90] a; matrix[90, 410] b; } model { target += sum(tanh(a * b)); }";
    let model = Model::new(source, &Data::new(), Backend::default()).unwrap();
    let (point, mut evaluator) = (point(&model), model.evaluator(0, 0).unwrap());
    let mut gradient = vec![0.0; model.dim()];
    evaluator.set_threads(3);
    let density = evaluator.log_density(&point, &mut gradient).unwrap();
    assert!((density, gradient) == model.gradient(&point).unwrap());
}

/// The ELBO of an example before and after some steps on batches of so many `rows`.
fn trained(source: &str, data: &Data, rows: usize) -> [Elbo; 2] {
    let model = Model::new(source, data, Backend::default()).unwrap();
    let batches = Some(model.batches("N", rows).unwrap());
    let settings = SviSettings { steps: Some(3000), step_size: Some(0.01), batches, ..SviSettings::default() };
    let mut svi = model.svi(Family::Program, &settings).unwrap();
    let before = svi.elbo(500).unwrap();
    svi.fit().unwrap();
    [before, svi.elbo(500).unwrap()]
}

#[test]
fn the_autoencoder_beats_independent_pixels() {
    let data = Data::from_json(include_str!("../../examples/vae.json")).unwrap();
    let [_, after] = trained(include_str!("../../examples/vae.stan"), &data, 3);
    let independent = 18.0 * (1.0_f64 / 3.0).ln() + 36.0 * (2.0_f64 / 3.0).ln();
    assert!(after.value > independent + 3.0 && after.value < -6.0 * 6.0_f64.ln(), "{after:?}");
}

#[test]
fn the_markov_model_learns_and_its_padding_adds_nothing() {
    let data = Data::from_json(include_str!("../../examples/deep_markov.json")).unwrap();
    let source = include_str!("../../examples/deep_markov.stan");
    let [before, after] = trained(source, &data, 1);
    assert!(after.value > before.value + 5.0 && after.value < 0.0, "{before:?} {after:?}");

    let one_step = |longest: usize| {
        let x = Datum::array(&[longest, 1, 3], [1, 0, 0].repeat(longest));
        let data = data.clone().with("N", 1).with("T", longest as f64).with("steps", [1]).with("x", x);
        let model = Model::new(source, &data, Backend::default()).unwrap();
        model.svi(Family::Program, &SviSettings::default()).unwrap().elbo(1).unwrap().value
    };
    assert_relative_eq!(one_step(5), one_step(1), max_relative = 1e-12);
}
