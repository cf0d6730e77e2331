//! What `Model::explain` says of each line.

use stanlift::ir::{Finding, Obstacle};
use stanlift::{Backend, Data, ExplainedLine, Explanation, Model, Program};

use crate::support::{mentions, model, ok};

/// The line that starts with `text`.
#[track_caller]
fn line<'e>(explanation: &'e Explanation, text: &str) -> &'e ExplainedLine {
    explanation.lines.iter().find(|line| line.text.starts_with(text)).unwrap_or_else(|| panic!("{explanation}"))
}

fn compiled_backends() -> impl Iterator<Item = Backend> {
    Backend::ALL.iter().copied().filter(|&backend| backend != Backend::Interp)
}

#[test]
fn findings_are_given_with_their_file_and_line() {
    let source = "transformed data { vector[500] x = linspaced_vector(500, -1, 1); }
        parameters { real a; real b; }
        model {
          sin(x) ~ normal(a + b * x, 1);
          #include chain.stan
        }";
    let chain = "real state = a;\r\nfor (n in 1:500) state = sin(state * b + x[n]);\r\ntarget += state;";
    let program = ok(Program::with_includes("main.stan", source, |_| Ok(chain.to_owned())));
    let explanation = ok(ok(Model::bind(&program, &Data::new(), Backend::Interp)).explain());
    let regression = line(&explanation, "sin(x)");
    assert!(regression.findings.iter().any(|finding| matches!(finding, Finding::Collapsed { rows: 500, .. })));
    assert!(line(&explanation, "for").findings.contains(&Finding::Unspecialised(Obstacle::Recurrence)));
    let text = explanation.to_string();
    assert!(text.contains("\nmain.stan:4: sin(x) ~ normal(a + b * x, 1);\n"), "{text}");
    assert!(text.contains("\nchain.stan:2: for (n in 1:500) state = sin(state * b + x[n]);\n"), "{text}");
    assert!(text.contains("not timed: the interpreter"), "{text}");
}

#[test]
fn the_time_goes_to_the_line_that_takes_it() {
    let source = |first, second| {
        format!(
            "parameters {{ real a; }}
            model {{
              real s = a;
              for (i in 1:{first}) s = sin(s + a);
              if (a > 100) {{
                for (j in 1:2000) s = sin(s * a);
              }} else {{
                for (k in 1:{second}) s = sin(s - a);
              }}
              target += s;
            }}"
        )
    };
    let cases = [(2000, 50, "for (i"), (50, 2000, "for (k")];
    for (backend, (first, second, dearest)) in compiled_backends().zip(cases) {
        let explanation = ok(model(&source(first, second), backend).explain());
        let (total, time) =
            (explanation.nanoseconds.clone().unwrap(), line(&explanation, dearest).nanoseconds.unwrap());
        assert!((total / 2.0..=total).contains(&time), "{explanation}");
    }
}

#[test]
fn a_model_of_many_loops_is_timed_in_groups() {
    let loops = "for (i in 1:20) s = sin(s + a);\n".repeat(150);
    let source = format!("parameters {{ real a; }} model {{ real s = a;\n{loops}target += s; }}");
    for backend in compiled_backends().take(1) {
        let explanation = ok(model(&source, backend).explain());
        let times: Vec<_> = explanation.lines.iter().filter_map(|line| line.nanoseconds).collect();
        assert!((20..150).contains(&times.len()) && times.iter().sum::<f64>() > 0.0, "{explanation}");
    }
}

#[test]
fn declarations_and_kernels_are_timed_too() {
    let source = "parameters {
          cov_matrix[30] spread;
        }
        transformed parameters {
          vector<lower=0>[30] sizes = eigenvalues_sym(spread);
        }
        model { target += sizes[30]; }";
    for backend in compiled_backends() {
        let explanation = ok(model(source, backend).explain());
        assert!(["cov_matrix", "vector"].iter().all(|text| line(&explanation, text).nanoseconds.is_some()));
    }
}

#[test]
fn a_model_that_cannot_be_timed_is_still_explained() {
    let cases = [("model {}", "no parameters"), ("parameters { real x; } model { reject(x); }", "not finite")];
    for (backend, (source, words)) in compiled_backends().zip(cases) {
        assert!(mentions(&ok(model(source, backend).explain()).to_string(), words));
    }
}
