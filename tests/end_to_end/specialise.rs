//! The specialiser finds what each way of writing a model offers, and keeps its answers.

use approx::assert_relative_eq;
use stanlift::ir::{Finding, Module, Obstacle};
use stanlift::{Backend, Data, Function, Model};

/// Data of 240 rows in 6 groups of unequal sizes, and parameters for any use.
const PREAMBLE: &str = "
    transformed data {
      int N = 240;
      int J = 6;
      array[J] int len = {10, 70, 20, 60, 35, 45};
      array[N] int group;
      array[N] int count;
      vector[N] x;
      vector[N] y;
      for (n in 1:N) {
        group[n] = 1 + (n * n) % 11 % J;
        count[n] = (n * 7) % 5;
        x[n] = sin(n);
        y[n] = x[n] + cos(3 * n);
      }
    }
    parameters { real a; real b; real<lower=0> s; vector[J] u; }";

/// The function as the compiled backends get it, once they have agreed with the interpreter.
fn specialised(function: Function, model: &str) -> Module {
    let bind = |backend| Model::new(&format!("{PREAMBLE} model {{ {model} }}"), &Data::new(), backend).unwrap();
    let point = [0.3, -0.7, 0.2, 0.1, -0.4, 0.9, 0.5, -0.2, 0.6];
    let (density, gradient) = bind(Backend::Interp).gradient(&point).unwrap();
    for &backend in Backend::ALL {
        let (found_density, found) = bind(backend).gradient(&point).unwrap();
        assert_relative_eq!(found_density, density, max_relative = 1e-11);
        assert_relative_eq!(bind(backend).log_density(&point).unwrap(), density, max_relative = 1e-11);
        assert_relative_eq!(found[..], gradient[..], max_relative = 1e-9, epsilon = 1e-9);
    }
    let mut last = Module::default();
    bind(Backend::default()).stages(function, |_, module| last = module.clone()).unwrap();
    last
}

fn findings(model: &str) -> Vec<Finding> {
    specialised(Function::Gradient, model).remarks.iter().map(|remark| remark.finding).collect()
}

fn text(model: &str) -> String {
    specialised(Function::Gradient, model).to_string()
}

#[test]
fn a_regression_collapses_however_it_is_spelt() {
    for model in [
        "y ~ normal(a + b * x, s);",
        "for (n in 1:N) y[n] ~ normal(a + b * x[n], s);",
        "vector[N] mu = rep_vector(a, N); for (n in 1:N) mu[n] += b * x[n]; target += normal_lpdf(y | mu, s);",
        "target += -0.5 * dot_self((y - a - x * b) / s);",
        "y ~ normal_id_glm(rep_matrix(x, 1), a, [b]', s);",
    ] {
        assert!(findings(model).contains(&Finding::Collapsed { rows: 240, squares: 3 }), "{model}");
    }
    let density = specialised(Function::LogDensity, "y ~ normal(a + b * x, s);").to_string();
    assert!(!density.contains("for "), "{density}");
}

#[test]
fn a_collapse_keeps_the_digits_of_a_distant_outcome() {
    // Every residual is a multiple of 2⁻²⁰, so the exact answer is a sum of exact squares.
    let source = "data { vector[500] y; } parameters { real a; } model { y ~ normal(a, 1); }";
    let residuals: Vec<f64> = (0..500).map(|n| f64::from((n * n * 7919) % 100_003) / f64::from(1 << 20)).collect();
    let y: Vec<f64> = residuals.iter().map(|residual| 1e9 + residual).collect();
    let model = Model::new(source, &Data::new().with("y", y), Backend::default()).unwrap();
    let (density, gradient) = model.gradient(&[1e9]).unwrap();
    assert_relative_eq!(density, residuals.iter().map(|r| -0.5 * r * r).sum(), max_relative = 1e-12);
    assert_relative_eq!(gradient[0], residuals.iter().sum(), max_relative = 1e-12);
}

#[test]
fn counts_are_summed_by_group() {
    assert!(findings("count ~ poisson_log(u[group]);").contains(&Finding::Merged { rows: 240, distinct: 5 }));
}

#[test]
fn a_position_that_a_loop_counts_up_does_not_stop_it() {
    let model = "int at = 1;
        for (j in 1:J) { segment(y, at, len[j]) ~ normal(u[j], s); at += len[j]; }
        for (n in 1:N) if (count[n] > 2) { at -= 1; target += x[at] * a; }
        target += at * b;";
    let findings = findings(model);
    assert!(findings.iter().any(|it| matches!(it, Finding::Collapsed { .. })), "{findings:?}");
    assert!(!findings.iter().any(|it| matches!(it, Finding::Unspecialised(_))), "{findings:?}");
}

#[test]
fn a_counter_whose_steps_depend_on_it_stays_a_recurrence() {
    let model = "int at = 1; for (n in 1:N) { at = 1 + (3 * at + count[n]) % N; target += x[at] * exp(a * y[n]); }";
    assert!(findings(model).contains(&Finding::Unspecialised(Obstacle::Recurrence)));
}

#[test]
fn work_that_a_recurrence_does_not_need_to_wait_for_is_lifted() {
    let model = "real h = 0; for (n in 1:N) { h = tanh(b * h + poisson_log_lpmf(count[n] | a * x[n])); target += h; }";
    assert!(findings(model).contains(&Finding::Lifted { rows: 240 }));
    assert!(!text(model).contains("lgamma"));
}

#[test]
fn long_inner_sums_merge_their_repeats() {
    let model = "vector[40] each = zeros_vector(40);
        for (k in 1:40) for (n in 1:N) each[k] += poisson_lpmf(count[n] | n < 6 * k ? s : exp(a));
        target += log_sum_exp(each);";
    assert!(findings(model).iter().any(|it| matches!(it, Finding::Merged { rows: 9600, .. })));
}

#[test]
fn a_kernel_runs_once_for_its_inputs_and_not_at_all_for_data() {
    let matrix = "matrix[10, 10] S = add_diag(x[1:10] * x[1:10]', ";
    let repeated =
        text(&format!("{matrix} s); target += eigenvalues_sym(S)[10] + square(eigenvectors_sym(S)[1, 10]);"));
    assert_eq!(repeated.matches(" kernel ").count(), 1, "{repeated}");
    let constant = text(&format!("{matrix} 1); target += a * log_determinant(S) + max(y) * b;"));
    assert!(!constant.contains(" kernel ") && !constant.contains("for "), "{constant}");
}

#[test]
fn a_complete_table_needs_no_indices() {
    let model = "for (j in 1:J) for (n in 1:N) target += log_inv_logit(u[j] * x[n] + a * y[n]);";
    assert!(!text(model).contains("int = ["), "{}", text(model));
}

#[test]
fn a_zero_column_of_multipliers_leaves_a_mean_linear() {
    let model = "y ~ normal((a + b * x) .* (1 + u[1] * 0 * y), s);";
    assert!(findings(model).iter().any(|it| matches!(it, Finding::Collapsed { .. })));
}

#[test]
fn a_product_of_data_of_the_wrong_sizes_is_an_error() {
    let source = format!("{PREAMBLE} model {{ target += a * sum(rep_matrix(x, 30) * y[1:20]); }}");
    let error = Model::new(&source, &Data::new(), Backend::default()).unwrap().gradient(&[0.0; 9]).unwrap_err();
    assert!(error.to_string().contains("must be equal"), "{error}");
}

#[test]
fn short_nested_loops_that_cannot_be_specialised_are_not_all_copied() {
    let nest: String = "ijklmn".chars().map(|index| format!("for ({index} in 1:6) ")).collect();
    let module = specialised(Function::Gradient, &format!("real h = 0; {nest} h = a * h + b; target += h;"));
    assert!(module.entry().types.len() < 20_000);
}

#[test]
fn the_steps_of_an_unrolled_recurrence_share_their_work() {
    let size = |steps: usize| {
        let model = format!(
            "matrix[{steps}, J] walk;
            for (j in 1:J) walk[:, j] = cumulative_sum(u[j] * x[1:{steps}]);
            to_vector(walk) ~ student_t(4, a, s);"
        );
        specialised(Function::Gradient, &model).entry().types.len()
    };
    assert!(size(32) < 5 * size(16) / 2);
}

#[test]
fn many_logs_in_each_row_do_not_overflow_their_product() {
    let terms: String = (1..=24).map(|k| format!("target += log_inv_logit(1e-3 * (a + {k}) * x[n]);")).collect();
    assert!(findings(&format!("for (n in 1:N) {{ {terms} }}")).contains(&Finding::Vectorised));
}

#[test]
fn a_long_recurrence_that_branches_on_data_is_not_unrolled() {
    let model = "for (j in 1:J) {
          vector[2] worth = [0, 0]';
          for (t in 1:40) {
            int choice = 1 + count[40 * (j - 1) + t] % 2;
            target += log_inv_logit(u[j] * (worth[choice] - worth[3 - choice]));
            worth[choice] += a * (y[40 * (j - 1) + t] - worth[choice]);
          }
        }";
    assert!(specialised(Function::Gradient, model).entry().types.len() < 3000);
}
