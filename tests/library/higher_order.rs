//! The functions that take a function.

use stanlift::Backend;

use crate::support::{With, model, ok, run_error};

const EQUATIONS: &str = "
    vector decay(real t, vector y, real rate) { return -rate * y; }
    array[] real packed(real t, array[] real y, array[] real theta, array[] real x_r, array[] int x_i) {
      return {-theta[1] * y[1], x_r[1] * t ^ x_i[1]};
    }
    vector mixed(real t, vector y, tuple(int, array[] vector) pair, complex z, matrix m, array[] int at) {
      return rep_vector(pair.1 * pair.2[at[size(at)]][2] + get_imag(z) * m[2, 1], rows(y));
    }
    vector residual(real t, vector y, vector slope, real rate) { return [slope[1] + rate * y[1], sum(y) - 1]'; }
    vector cube(vector y, real c) { return y .^ 3 - c; }
    vector packed_cube(vector y, vector theta, array[] real x_r, array[] int x_i) { return y .^ x_i[1] - theta * x_r[1]; }
    real falling(real x, real xc, array[] real theta, array[] real x_r, array[] int x_i) { return exp(-theta[1] * x); }
    vector drift(real t, vector y, real rate) {
      return [integrate_1d(falling, 0, positive_infinity(), {rate}, {0.0}, {0})]';
    }
    vector long(real t, vector y) { return append_row(y, y); }";

fn with(tolerance: f64) -> With<'static> {
    With { tolerance, ..With::functions(EQUATIONS) }
}

/// Checks pairs of expressions that are built at run time.
fn check_pairs(with: With, pairs: &[(String, &str)]) {
    with.check_identities(&pairs.iter().map(|(left, right)| (left.as_str(), *right)).collect::<Vec<_>>());
}

#[test]
fn differential_equations() {
    let exact = "{2 * exp(-0.25), 2 * exp(-0.75)}";
    let mut pairs = Vec::new();
    for name in ["ode_rk45", "ode_ckrk", "ode_adams", "ode_bdf"] {
        pairs.push((format!("{name}(decay, [$2]', 0.5, {{1, 2}}, $0.5)"), exact));
    }
    for name in ["ode_rk45_tol", "ode_ckrk_tol", "ode_adams_tol", "ode_bdf_tol"] {
        pairs.push((format!("{name}(decay, [$2]', 0.5, {{1, 2}}, 1e-8, 1e-8, 1000, $0.5)"), exact));
    }
    for solver in [1, 2] {
        let controls = format!("1e-8, [1e-8]', 1e-8, [1e-8]', 1e-8, 1e-8, 1000, 10, 1, {solver}, 2");
        pairs.push((format!("ode_adjoint_tol_ctl(decay, [$2]', 0.5, {{1, 2}}, {controls}, $0.5)"), exact));
    }
    let exact = "{2 * exp(-1), 8}";
    for name in ["integrate_ode", "integrate_ode_rk45", "integrate_ode_adams", "integrate_ode_bdf"] {
        pairs.push((format!("{name}(packed, {{$2, 0}}, 0, {{2}}, {{$0.5}}, {{3}}, {{2}})"), exact));
    }
    pairs.push(("integrate_ode_bdf(packed, {$2, 0}, 0, {2}, {$0.5}, {3}, {2}, 1e-9, 1e-9, 1e4)".into(), exact));
    let exact = "{exp(-1), 1 - exp(-1)}";
    pairs.push(("dae(residual, [1, 0]', [-0.5, 0.5]', 0, {2}, $0.5)".into(), exact));
    pairs.push(("dae_tol(residual, [1, 0]', [-0.5, 0.5]', 0, {2}, 1e-9, 1e-9, 1000, $0.5)".into(), exact));
    check_pairs(with(1e-5), &pairs);
    with(0.0).check_gradients(&[
        "ode_rk45_tol(decay, [$2, 1]', $0.5, {$1, $2}, 1e-12, 1e-12, 10000, $0.75)[2, 1]",
        "ode_ckrk_tol(decay, [2]', 0.5, {1, $2}, 1e-12, 1e-12, 10000, 0.75)[2, 1]",
        "ode_rk45(drift, [0]', 0, {2}, $1.5)[1, 1]",
    ]);
}

#[test]
fn jacobians_follow_branches_and_loops() {
    let bodies = [
        // Elements that one arm sets, or both, in a loop that is too long for the simplifier to unroll.
        "vector[20] v = rep_vector(k[1], 20);
         for (i in 2:20) { if (t < 2 && y[1] > -i) v[i] += sin(v[i - 1] * y[2]); else if (k[2] > 9) v[i] = 0; else v[1] *= 2; }
         d = [-y[1] * mean(v), v[20] - k[2] * y[2]]';",
        "if (y[1] > 9) d = y; else if (k[2] > 0) d = [exp(-k[1] * y[2]), 1]'; else d = -y;",
        // The infinite derivative of the power belongs to a constant.
        "d = [pow(y[1] > 9 ? y[1] : 0, 0.25) - k[1] * y[2], k[2] * y[1]]';",
        // An arm that never runs may name elements that do not exist.
        "d = -k .* y; if (y[1] > 9) d[1] = y[1000000];",
        // These are not known until they run.
        "int j = 1 + (t < 2); d = -k[j] * y; d[j] += k[1];",
        "d = y; real size = 1; while (size < 3 + t / 9) { d = sin(k .* d); size += 1.5; }",
        "d = -([[2, k[1]], [y[1], 3]] \\ (k .* y));",
    ];
    for body in bodies {
        let function = format!("vector f(real t, vector y, vector k) {{ vector[2] d; {body} return d; }}");
        let solution = "sum(ode_rk45_tol(f, [$1, $0.5]', 0, {0.25}, 1e-11, 1e-11, 1000, [$0.75, $1.25]')[1])";
        With::functions(&function).check_gradients(&[solution]);
    }
}

#[test]
fn arguments_of_any_type_and_size_reach_the_function() {
    let setup = "int two = 1 + ($1 > 0);
        array[two] vector[two] vs = {[1, 2]', [3, $4]'};
        array[two] int at = {1, two};";
    let with = With { setup, ..with(1e-10) };
    let solution = "ode_rk45(mixed, zeros_vector(two), 0, {1}, (two + 1, vs), 1 + $5 * 1i, [[1, 2], [7, 8]], at)[1]";
    with.check_values(&[(solution, &[47.0, 47.0])]);
    with.check_gradients(&[&format!("sum({solution})")]);
}

#[test]
fn fixed_steps_are_those_of_the_classical_method() {
    // A step multiplies a decaying state by a Taylor polynomial, and integrates a cubic exactly.
    let factor = |h: f64| 1.0 - h + h * h / 2.0 - h.powi(3) / 6.0 + h.powi(4) / 24.0;
    let (first, second) = (2.0 * factor(0.5).powi(2), factor(1.0).powi(2));
    let solution = "ode_rk4_fixed(packed, {$2, $0}, $0, {$1, $3}, {$1}, {4}, {3}, 2)";
    with(1e-14).check_values(&[(solution, &[first, 1.0, first * second, 81.0])]);
    with(0.0).check_gradients(&[&format!("sum(to_matrix({solution}))")]);
    With::functions("real ode_rk4_fixed(real x) { return 2 * x; }").check_scalars(&[("ode_rk4_fixed($4)", 8.0)]);
}

#[test]
fn roots_and_integrals() {
    with(1e-6).check_scalars(&[
        ("solve_newton(cube, [1]', $8)[1]", 2.0),
        ("solve_powell(cube, [1]', $8)[1]", 2.0),
        ("solve_newton_tol(cube, [1]', 1e-9, 1e-9, 50, $8)[1]", 2.0),
        ("solve_powell_tol(cube, [1]', 1e-9, 1e-9, 50, $8)[1]", 2.0),
        ("algebra_solver(packed_cube, [1]', [$4]', {2}, {3})[1]", 2.0),
        ("algebra_solver_newton(packed_cube, [1]', [$4]', {2}, {3}, 1e-9, 1e-9, 50)[1]", 2.0),
        ("integrate_1d(falling, 0, positive_infinity(), {$4}, {0.0}, {0})", 0.25),
        ("integrate_1d(falling, $0, log(2), {1}, {0.0}, {0}, 1e-10)", 0.5),
    ]);
    with(0.0).check_gradients(&[
        "solve_powell(cube, [$1]', $8)[1]",
        "integrate_1d(falling, $0.5, $2, {$1.5}, {0.0}, {0}, 1e-12)",
    ]);
}

const SLICED: &str = "
    real weighted(array[] real x, int start, int end, vector w) { return to_row_vector(x) * w[start : end]; }
    real part_lpdf(array[] real y, int start, int end, real mu) { return normal_lupdf(y | mu, 1); }
    vector scale(vector phi, vector theta, array[] real x_r, array[] int x_i) { return phi[1] * theta + x_r[1]; }
    vector copies(vector phi, vector theta, array[] real x_r, array[] int x_i) {
      return rep_vector(phi[1] * theta[1], x_i[1]);
    }";

#[test]
fn sums_and_maps() {
    let with = With::functions(SLICED);
    let uneven = "map_rect(copies, [$2]', {[$1]', [$3]', [$5]'}, rep_array(0.0, 3, 0), {{2}, {0}, {1}})";
    let even = "map_rect(scale, [$2]', {[$1, $2]', [$3, $4]'}, {{10}, {20}}, {{0}, {0}})";
    with.check_values(&[
        ("reduce_sum(weighted, {$1, 2, 3}, 1, [4, 5, 6]')", &[32.0]),
        ("reduce_sum_static(weighted, {$1, 2, 3}, 2, [4, 5, 6]')", &[32.0]),
        ("reduce_sum(weighted, zeros_array(0), 1, [$4]')", &[0.0]),
        (even, &[12.0, 14.0, 26.0, 28.0]),
        (uneven, &[2.0, 2.0, 10.0]),
    ]);
    with.check_gradients(&[&format!("dot_self({even})"), &format!("dot_self({uneven})")]);
    with.check_rejections(&[("reduce_sum(weighted, {$1}, 0, [1]')", "grainsize 0")]);
    with.check_failures(&[("map_rect(scale, [$1]', {[1]'}, {{1}, {2}}, {{0}})", "jobs 1 real data 2")]);
}

#[test]
fn a_sum_drops_constants_only_if_its_function_is_unnormalised() {
    for (name, expected) in [("part_lupdf", -0.5), ("part_lpdf", -0.5 - 0.5 * std::f64::consts::TAU.ln())] {
        let source = format!(
            "functions {{ {SLICED} }} parameters {{ real mu; }} model {{ target += reduce_sum({name}, {{1.0}}, 1, mu); }}"
        );
        approx::assert_relative_eq!(ok(model(&source, Backend::Interp).gradient(&[0.0])).0, expected);
    }
}

#[test]
fn errors() {
    with(0.0).check_rejections(&[
        ("ode_rk45(decay, [1 / $0]', 0, {1}, 1)", "initial state inf"),
        ("ode_rk45(decay, [1]', $1, {1}, 1)", "initial time before"),
        ("ode_bdf(decay, [1]', 0, {$2, 1}, 1)", "in order 2 1"),
        ("ode_rk45(decay, [1]', 0, {1}, 1 / $0)", "passed inf"),
        ("ode_rk45(decay, [$1]', 0, {1}, not_a_number())", "passed NaN"),
        ("ode_rk45_tol(decay, [$1]', 0, {1}, 0, 1e-6, 10, 1)", "relative tolerance 0"),
        ("ode_rk45_tol(decay, [$1]', 0, {100}, 1e-9, 1e-9, 3, 1)", "ode_rk45_tol max_num_steps 3"),
        ("ode_rk4_fixed(packed, {$1, 0}, 0, {1}, {1}, {1}, {1}, 0)", "steps 0"),
        ("solve_newton(cube, [$0 / 0]', 1)", "guess NaN"),
        ("integrate_1d(falling, $1, 0, {1}, {0.0}, {0})", "limits"),
    ]);
    with(0.0).check_failures(&[
        ("ode_rk45(long, [$1]', 0, {1})", "value size 2 state 1"),
        ("ode_rk4_fixed(packed, {$1}, 0, {1}, {1}, {1}, {1}, 1)", "value size 2 state 1"),
        ("ode_rk45(decay, zeros_vector(0), 0, {1}, $1)", "initial state empty"),
        ("ode_rk45(decay, [$1]', 0, zeros_array(0), 1)", "output time"),
        ("dae(residual, [1, 0]', [$1]', 0, {1}, 1)", "derivative 1 state 2"),
    ]);
}

#[test]
fn laplace_approximations_have_options_but_do_not_run() {
    let with = With::functions("matrix unit(int n) { return identity_matrix(n); }");
    with.check_values(&[
        ("generate_laplace_options(2)", &[0.0, 0.0, 1.49012e-8, 500.0, 1.0, 1000.0, 1.0]),
        ("generate_laplace_options([$3, 4]').1", &[3.0, 4.0]),
    ]);
    with.check_rejections(&[("generate_laplace_options(-1)", "size -1")]);
    with.check_failures(&[("laplace_marginal_poisson_log_lpmf({1} | {1}, [$0]', 1, unit, (1,))", "not support")]);
}

#[test]
fn a_failure_inside_the_function_keeps_its_message_and_line() {
    let source = "functions {
          vector f(real t, vector y, real k) {
            if (k < 0) reject(\"the rate is \", k);
            return -k * y;
          }
        }
        parameters { real k; }
        model { target += ode_rk45(f, [1]', 0, {1}, k)[1]; }";
    for &backend in Backend::ALL {
        let error = model(source, backend).gradient(&[-2.0]).unwrap_err();
        assert!(error.to_string().contains(":3:"), "{error}");
        let error = run_error(error);
        assert!(error.is_rejection && error.message.contains("the rate is -2"), "{}", error.message);
    }
}

#[test]
fn only_a_solver_that_needs_a_jacobian_needs_room_for_one() {
    let solved = |call: &str| format!("{call}(decay, rep_vector(2, 100000), 0, {{1}}, 0.5)[1, 100000]");
    with(1e-6).check_identities(&[(&solved("ode_rk45"), "2 * exp(-0.5)")]);
    let root = "solve_newton(cube, rep_vector(1, 100000), 8.0)[1]";
    with(1e-6).check_failures(&[(&solved("ode_bdf"), "memory"), (root, "memory")]);
}
