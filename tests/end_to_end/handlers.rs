//! Each handler against the same program edited by hand.

use approx::assert_relative_eq;
use stanlift::sampler::Chain;
use stanlift::{Backend, Data, Datum, Error, Function, Handler, Model, Options, Role, Settings, Terms};

use crate::support::{mentions, ok};

const DATA: &str = r#"{"N": 4, "y": [0.5, 1.5, -2, 0.25], "x": [1, 2, 0, -1], "w": [2, 0.5, 1, 3], "keep": [1, 0, 0, 1],
  "v": [[0.1, 0.9], [0.4, 0.6], [0.7, 0.3], [1, 2]], "k": [1, 3, 0, 2]}"#;
const DECLARED: &str = "data { int N; vector[N] y, x, w; array[N] int keep, k; array[N] vector[2] v; }";

/// A program whose parts a test replaces.
const PROGRAM: &str = "
transformed data { real centre = mean(y); /*data*/ }
parameters { real mu; real<lower=0> tau; vector<lower=mu>[2] b; simplex[3] p; }
transformed parameters { vector[N] m = b[1] + b[2] * x + p[1] * centre; }
model { y ~ normal(m, tau); b ~ normal(mu, tau); tau ~ gamma(2, 1 + p[2]); mu ~ normal(1, 2); p ~ dirichlet([1, 2, 3]); }
generated quantities { real both = mu + tau; }";

fn json(text: &str) -> Data {
    Data::from_json(text).unwrap()
}

fn bound(blocks: &str, data: &Data, backend: Backend) -> Model {
    let (functions, blocks) = blocks.split_once("@").unwrap_or(("", blocks));
    let options = Options { terms: Terms { jacobian: true, constants: true }, ..backend.into() };
    ok(Model::new(&format!("{functions}{DECLARED}{blocks}"), data, options))
}

fn handled(blocks: &str, handlers: &[Handler], backend: Backend) -> Result<Model, Error> {
    handlers.iter().try_fold(bound(blocks, &json(DATA), backend), |model, handler| model.handle(handler.clone()))
}

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(PROGRAM.to_owned(), |program, (old, new)| {
        assert!(program.contains(old), "{old}");
        program.replace(old, new)
    })
}

fn point(dim: usize) -> Vec<f64> {
    (1..=dim).map(|k| (k as f64).sin() / 2.0).collect()
}

#[track_caller]
fn assert_same(actual: &Model, expected: &Model) {
    assert_eq!(actual.dim(), expected.dim());
    let point = point(actual.dim());
    let ((density, gradient), (expected_density, expected_gradient)) =
        (ok(actual.gradient(&point)), ok(expected.gradient(&point)));
    assert_relative_eq!(density, expected_density, max_relative = 1e-12);
    assert_relative_eq!(ok(actual.log_density(&point)), expected_density, max_relative = 1e-12);
    assert_relative_eq!(gradient[..], expected_gradient[..], epsilon = 1e-12, max_relative = 1e-11);

    let draw = ok(actual.constrain(&point, 0)).values;
    for (column, value) in expected.columns().iter().zip(ok(expected.constrain(&point, 0)).values) {
        let place = actual.columns().iter().position(|name| name == column).unwrap();
        assert_relative_eq!(draw[place], value, max_relative = 1e-12);
    }
    let parameters = actual.variables().iter().rfind(|it| it.block == stanlift::Block::Parameters).unwrap();
    assert_relative_eq!(ok(actual.unconstrain(&draw[..parameters.columns.end]))[..], point[..], epsilon = 1e-10);
}

#[track_caller]
fn check_programs(program: &str, handlers: &[Handler], by_hand: &str) {
    let expected = bound(by_hand, &json(DATA), Backend::Interp);
    Backend::ALL.iter().for_each(|&backend| assert_same(&ok(handled(program, handlers, backend)), &expected));
    let model = ok(handled(program, handlers, Backend::default()));
    for &function in Function::ALL {
        ok(model.stages(function, |stage, module| assert_eq!(module.check_rules(), Ok(()), "after {stage}")));
    }
}

#[track_caller]
fn check(handlers: &[Handler], edits: &[(&str, &str)]) {
    check_programs(PROGRAM, handlers, &edited(edits));
}

#[track_caller]
fn refuse(program: &str, handlers: &[Handler], words: &str) {
    let error = handled(program, handlers, Backend::default()).and_then(|it| it.gradient(&point(it.dim())));
    let message = error.unwrap_err().to_string();
    assert!(mentions(&message, words), "{message}");
}

fn block(name: &str) -> Handler {
    Handler::Block(vec![name.to_owned()])
}

const TAU_IS_DATA: [(&str, &str); 2] = [("real<lower=0> tau;", ""), ("/*data*/", "real tau = 1.5;")];
const LIKELIHOOD: &str = "y ~ normal(m, tau);";

#[test]
fn a_parameter_that_is_given_leaves_the_point() {
    for handler in [Handler::Condition, Handler::Substitute, Handler::Replay] {
        check(&[handler(json(r#"{"tau": 1.5}"#))], &TAU_IS_DATA);
    }
    let edits =
        [("real mu;", ""), ("simplex[3] p;", ""), ("/*data*/", "real mu = -1; vector[3] p = [0.2, 0.3, 0.5]';")];
    check(&[Handler::Condition(json(r#"{"mu": -1, "p": [0.2, 0.3, 0.5]}"#))], &edits);
}

#[test]
fn values_of_every_type_can_be_given() {
    let model = "model { a ~ normal(M[1, 2] + 2 * M[2, 3] + t[2].2[1] * t[1].1, abs(z)); }";
    let given = r#"{"M": [[1, 2, 3], [4, 5, 6]], "z": [3, 4], "t": [{"1": 7, "2": [1, 2]}, {"1": 8, "2": [3, 4]}]}"#;
    let program =
        format!("parameters {{ matrix[2, 3] M; complex z; array[2] tuple(real, vector[2]) t; real a; }} {model}");
    check_programs(
        &program,
        &[Handler::Substitute(json(given))],
        "parameters { real a; } model { a ~ normal(35, 5); }",
    );
    let trace = ok(ok(handled(&program, &[Handler::Substitute(json(given))], Backend::Interp)).trace(&[0.0]));
    assert_eq!(trace.values(), json(given).with("a", 0.0));
}

#[test]
fn do_removes_the_distribution_too() {
    let edits = [TAU_IS_DATA[0], TAU_IS_DATA[1], ("tau ~ gamma(2, 1 + p[2]);", "")];
    check(&[Handler::Do(json(r#"{"tau": 1.5}"#))], &edits);
}

#[test]
fn a_bound_holds_its_cause_back_under_condition_but_not_under_do() {
    let given = json(r#"{"b": [-3, 2]}"#);
    refuse(PROGRAM, &[Handler::Condition(given.clone())], "b -3 at least");
    let edits = [("vector<lower=mu>[2] b;", ""), ("/*data*/", "vector[2] b = [-3, 2]';"), ("b ~ normal(mu, tau);", "")];
    check(&[Handler::Do(given)], &edits);
}

#[test]
fn new_observations_reach_the_transformed_data() {
    let y = Datum::from([4.0, 3.0, 2.0, 1.0]);
    let handlers = [Handler::Substitute(json(r#"{"tau": 1.5}"#)), Handler::Condition(Data::new().with("y", y.clone()))];
    let expected = bound(&edited(&TAU_IS_DATA), &json(DATA).with("y", y), Backend::Interp);
    assert_same(&ok(handled(PROGRAM, &handlers, Backend::default())), &expected);
}

#[test]
fn block_and_a_false_mask_remove_a_score() {
    check(&[block("y")], &[(LIKELIHOOD, "")]);
    check(
        &[Handler::Mask(json(r#"{"y": false, "b": true, "mu": false}"#))],
        &[(LIKELIHOOD, ""), ("mu ~ normal(1, 2);", "")],
    );
}

#[test]
fn scale_multiplies_a_score_and_no_jacobian() {
    let edits = [
        (LIKELIHOOD, "target += 0.25 * normal_lpdf(y | m, tau);"),
        ("tau ~ gamma(2, 1 + p[2]);", "target += 3 * gamma_lpdf(tau | 2, 1 + p[2]);"),
    ];
    check(&[Handler::Scale(json(r#"{"y": 0.25, "tau": 3}"#))], &edits);
}

#[test]
fn weights_follow_elements_however_the_statements_are_written() {
    let weights = [Handler::Mask(json(r#"{"y": [1, 0, 0, 1]}"#)), Handler::Scale(json(r#"{"y": [2, 0.5, 1, 3]}"#))];
    let by_hand =
        edited(&[(LIKELIHOOD, "for (n in 1:N) if (keep[n]) target += w[n] * normal_lpdf(y[n] | m[n], tau);")]);
    let spellings = [
        LIKELIHOOD,
        "for (n in 1:N) y[N + 1 - n] ~ normal(m[N + 1 - n], tau);",
        "target += normal_lpdf(y[{4, 1}] | m[{4, 1}], tau) + normal_lpdf(segment(y, 2, 2)' | m[2:3], tau);",
        "y ~ normal_id_glm([m']', 0, [1]', tau);",
        "observe_lp(y, m, tau);",
    ];
    let functions = "functions { void observe_lp(vector z, vector m, real s) { z ~ normal(m, s); } }";
    for spelling in spellings {
        check_programs(&format!("{functions}@{}", edited(&[(LIKELIHOOD, spelling)])), &weights, &by_hand);
    }
}

#[test]
fn a_mixture_is_weighted_by_its_element() {
    let term = "log_mix(p[1], normal_lpdf(y[n] | m[n], tau), normal_lpdf(y[n] | 0, 1))";
    let [program, by_hand] =
        ["", "w[n] *"].map(|by| edited(&[(LIKELIHOOD, &format!("for (n in 1:N) target += {by} {term};"))]));
    check_programs(&program, &[Handler::Scale(json(r#"{"y": [2, 0.5, 1, 3]}"#))], &by_hand);
}

#[test]
fn a_vector_is_one_observation() {
    let density = "diag_matrix([tau, 2]')";
    let program = edited(&[(LIKELIHOOD, &format!("v ~ multi_normal(b, {density});"))]);
    let by_hand = format!("for (n in 1:N) target += w[n] * multi_normal_lpdf(v[n] | b, {density});");
    check_programs(&program, &[Handler::Scale(json(r#"{"v": [2, 0.5, 1, 3]}"#))], &edited(&[(LIKELIHOOD, &by_hand)]));
    refuse(&program, &[Handler::Mask(json(r#"{"v": [[1, 0], [1, 1], [1, 1], [1, 1]]}"#))], "one observation weight");
}

#[test]
fn a_masked_observation_may_be_missing() {
    let program = "parameters { real mu; } model { y ~ normal(mu, 1); }";
    for &backend in Backend::ALL {
        let model = bound(program, &json(DATA).with("y", [1.0, f64::NAN, f64::NAN, 2.0]), backend);
        assert_eq!(ok(ok(model.handle(Handler::Mask(json(r#"{"y": [1, 0, 0, 1]}"#)))).gradient(&[0.0])).1, [3.0]);
    }
}

#[test]
fn terms_that_are_gathered_first_or_have_no_variable_are_sites_too() {
    let program = |prior: &str, rest: &str| {
        format!(
            "parameters {{ real a; real<lower=0> s; }}
            transformed parameters {{ real lprior = 0; lprior += normal_lpdf(a | 0, 1); {prior} }}
            model {{ target += lprior; y ~ normal(a, s); {rest} }}"
        )
    };
    let whole =
        program("lprior += normal_lpdf(s | a, 2);", "target += normal_lpdf(s | a, 3) - normal_lccdf(0 | a, 3) + -a^4;");
    let handlers = [Handler::Mask(json(r#"{"s": 0}"#)), Handler::Scale(json(r#"{"target": 2}"#))];
    check_programs(&whole, &handlers, &program("", "target += -2 * a^4;"));
}

#[test]
fn handlers_act_in_order() {
    let [early, late] = [r#"{"tau": 9}"#, r#"{"tau": 1.5}"#].map(json);
    check(&[Handler::Condition(early.clone()), Handler::Substitute(late.clone())], &TAU_IS_DATA);
    check(&[Handler::Substitute(early.clone()), Handler::Replay(late.clone())], &TAU_IS_DATA);
    let uncaused = [TAU_IS_DATA[0], TAU_IS_DATA[1], ("tau ~ gamma(2, 1 + p[2]);", "")];
    check(&[Handler::Condition(early.clone()), Handler::Do(late.clone())], &uncaused);
    check(&[Handler::Condition(late.clone()), block("tau")], &uncaused);
    let edits = [("real mu; real<lower=0> tau;", ""), ("/*data*/", "real mu = 0, tau = 1.5;")];
    check(&[Handler::Condition(late.clone()), Handler::Replay(early.clone().with("mu", 0))], &edits);
    let twice = [2.0, 3.0].map(|factor| Handler::Scale(Data::new().with("y", factor)));
    check(&twice, &[(LIKELIHOOD, "target += 6 * normal_lpdf(y | m, tau);")]);
    let [each, all] = [r#"{"y": [2, 0.5, 1, 3]}"#, r#"{"y": 2}"#].map(|factors| Handler::Scale(json(factors)));
    let weighted = [(LIKELIHOOD, "for (n in 1:N) target += 2 * w[n] * normal_lpdf(y[n] | m[n], tau);")];
    check(&[each.clone(), all.clone()], &weighted);
    check(&[all, each], &weighted);

    refuse(PROGRAM, &[Handler::Do(late.clone()), Handler::Condition(early)], "no site `tau`");
    refuse(PROGRAM, &[block("tau"), Handler::Condition(late)], "`tau` no value earlier 3:");
}

#[test]
fn a_handler_that_does_not_suit_is_an_error_with_its_place() {
    let refusals = [
        (Handler::Condition(json(r#"{"sigma": 1}"#)), "no site `sigma` mu, tau, b, p, y"),
        (Handler::Condition(json(r#"{"x": [1, 2, 3, 4]}"#)), "no site `x` 1:"),
        (Handler::Condition(json(r#"{"b": [1, 2, 3]}"#)), "`b` 3 2 3:"),
        (Handler::Condition(json(r#"{"y": [1, 2, 3]}"#)), "`y` 3 4 1:"),
        (Handler::Do(json(r#"{"tau": -1}"#)), "tau -1 at least 0 3:"),
        (Handler::Substitute(json(r#"{"mu": "NaN"}"#)), "mu NaN 3:"),
        (Handler::Replay(json(r#"{"y": 1}"#)), "none replay"),
        (Handler::Mask(json(r#"{"y": [1, 2, 0, 1]}"#)), "`y` 2 0 or 1"),
        (Handler::Mask(json(r#"{"y": [1, 0]}"#)), "`y` 2 4"),
        (Handler::Scale(json(r#"{"y": -1}"#)), "`y` -1 positive"),
    ];
    for (handler, words) in refusals {
        let message = handled(PROGRAM, &[handler], Backend::Interp).unwrap_err().to_string();
        assert!(mentions(&message, words), "{message}");
    }
    let program = edited(&[(LIKELIHOOD, "exp(y) ~ lognormal(m, tau); m ~ normal(0, 9);"), ("mu ~ normal(1, 2);", "")]);
    refuse(&program, &[Handler::Mask(json(r#"{"y": [1, 0, 0, 1]}"#))], "particular elements `y` 5:");
    refuse(&program, &[Handler::Condition(json(r#"{"m": [1, 2, 3, 4]}"#))], "computes `m` 4:");
    refuse(&program, &[Handler::Do(json(r#"{"mu": 0}"#))], "no distribution `mu` substitute");
    refuse(&program, &[Handler::Scale(json(r#"{"mu": 2}"#))], "no distribution `mu` weighted");
}

#[test]
fn a_trace_has_each_value_and_score_and_can_be_replayed() {
    let program = edited(&[("mu ~ normal(1, 2);", "target += normal_lpdf(mu | 1, 2) - log(N);")]);
    let model = bound(&program, &json(DATA), Backend::default()).with_terms(Terms { jacobian: false, constants: true });
    let point = point(model.dim());
    let trace = ok(model.trace(&point));
    let sites: Vec<_> = trace.sites.iter().map(|it| (it.name.as_str(), it.role, it.log_densities.len())).collect();
    let latent = |name, observations| (name, Role::Latent, observations);
    let parameters = [latent("mu", 1), latent("tau", 1), latent("b", 2), latent("p", 1)];
    assert_eq!(sites, [&parameters[..], &[("y", Role::Observed, 4), latent("target", 1)]].concat());
    assert_eq!(trace.values().get("y"), json(DATA).get("y"));
    let total: f64 = trace.sites.iter().flat_map(|site| &site.log_densities).sum();
    assert_relative_eq!(total, ok(model.log_density(&point)), max_relative = 1e-12);
    assert_relative_eq!(
        total,
        ok(ok(model.handle(Handler::Replay(trace.values()))).log_density(&[])),
        max_relative = 1e-12
    );
}

#[test]
fn seed_draws_what_has_no_value_yet() {
    let program = "parameters { real b, a; } model { b ~ normal(a, 0.001); a ~ normal(0, 1); }";
    let draw = |handlers: &[Handler], backend| ok(ok(handled(program, handlers, backend)).constrain(&[], 0)).values;
    let first = draw(&[Handler::Seed(1)], Backend::Interp);
    assert_relative_eq!(first[0], first[1], epsilon = 0.01);
    assert_eq!(draw(&[Handler::Seed(1)], Backend::default()), first);
    assert_ne!(draw(&[Handler::Seed(2)], Backend::Interp), first);
    let set = Handler::Substitute(Data::new().with("a", 50));
    assert_relative_eq!(draw(&[set.clone(), Handler::Seed(1)], Backend::Interp)[0], 50.0, epsilon = 0.01);
    assert_eq!(draw(&[Handler::Seed(1), set], Backend::Interp), [first[0], 50.0]);
}

#[test]
fn a_handled_model_is_sampled_started_and_cross_validated() {
    let program = "parameters { real<lower=0> s; real mu; } model { s ~ exponential(1); y ~ normal(mu, s); }";
    let mask = Handler::Mask(json(r#"{"y": [1, 1, 0, 0]}"#));
    let with = |handler: fn(Data) -> Handler| {
        ok(handled(program, &[handler(Data::new().with("s", 2)), mask.clone()], Backend::default()))
    };
    let model = with(Handler::Substitute);
    let fit = ok(model.sample(&Settings::default()));
    let mu = fit.summary().get("mu").cloned().unwrap();
    assert_relative_eq!([mu.mean, mu.sd][..], [1.0, 2.0_f64.sqrt()][..], epsilon = 0.15);
    assert_eq!(ok(model.log_likelihood(&fit)).names, ["y #1", "y #2"]);
    assert_eq!(ok(with(Handler::Condition).log_likelihood(&fit)).names, ["s #1", "y #1", "y #2"]);

    let settings = Settings { inits: vec![ok(model.init(&Data::new().with("mu", 0.5)))], ..Settings::default() };
    assert_eq!(Chain::new(&model, &settings, 0).unwrap().output().unwrap().values, [2.0, 0.5]);
}
