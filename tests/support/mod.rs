//! Runs tables of Stan expressions on every backend, a whole table to a program.
//!
//! A real written with a dollar, as in `exp($-1.5)`, becomes a parameter with that value: it is not folded while
//! compiling, and gradients are taken with respect to it.

#![allow(dead_code, reason = "each test binary uses some of the helpers")]

use std::sync::{Arc, Mutex};

use approx::relative_eq;
use stanlift::{Backend, Data, Error, Model, Options, RunError};

/// Checks that each expression, of any type, has these numbers. A matrix goes row by row, as `print` shows it.
#[track_caller]
pub fn check_values(table: &[(&str, &[f64])]) {
    With::default().check_values(table);
}

/// Checks that each scalar expression has this value.
#[track_caller]
pub fn check_scalars(table: &[(&str, f64)]) {
    With::default().check_scalars(table);
}

/// Checks that the two expressions of each pair have the same numbers.
#[track_caller]
pub fn check_identities(table: &[(&str, &str)]) {
    With::default().check_identities(table);
}

/// Checks the gradient of each real expression against finite differences.
#[track_caller]
pub fn check_gradients(expressions: &[&str]) {
    With::default().check_gradients(expressions);
}

/// Checks that each real expression has the first of these numbers as its value, and the rest as its gradient.
#[track_caller]
pub fn check_derivatives(table: &[(&str, &[f64])]) {
    let with = With::default();
    on_each_backend(|backend| {
        let compare = |&(expression, expected): &(&str, &[f64])| {
            let (source, point) = with.program(&format!("model {{ target += {expression}; }}"));
            let (value, gradient) = ok(model(&source, backend).gradient(&point));
            with.compare(expression, &[&[value], &gradient[..]].concat(), expected)
        };
        table.iter().filter_map(compare).collect()
    });
}

/// Checks that each expression rejects the point, with a message that has each of these words.
#[track_caller]
pub fn check_rejections(table: &[(&str, &str)]) {
    With::default().check_rejections(table);
}

/// Checks that each expression stops inference, with a message that has each of these words.
#[track_caller]
pub fn check_failures(table: &[(&str, &str)]) {
    With::default().check_failures(table);
}

/// What the expressions of a table can use. Its methods are the functions of the same names.
#[derive(Clone, Copy)]
pub struct With<'a> {
    /// The body of the `functions` block.
    pub functions: &'a str,
    /// Local declarations and statements that come before the expressions.
    pub setup: &'a str,
    /// The relative error that a value may have. An expected value within 1e-300 of 0 may be off by this much.
    pub tolerance: f64,
}

impl Default for With<'_> {
    fn default() -> Self {
        Self { functions: "", setup: "", tolerance: 1e-10 }
    }
}

impl<'a> With<'a> {
    pub fn setup(setup: &'a str) -> Self {
        Self { setup, ..Self::default() }
    }

    pub fn functions(functions: &'a str) -> Self {
        Self { functions, ..Self::default() }
    }

    /// The numbers of each expression, which may draw random numbers.
    #[track_caller]
    pub fn evaluate(self, backend: Backend, expressions: &[&str]) -> Vec<Vec<f64>> {
        let prints = expressions.iter().map(|expression| format!("print({expression});\n"));
        let (source, point) = self.program(&format!("generated quantities {{{{\n{}\n{}}}}}", self.setup, join(prints)));
        let (options, lines) = recording(backend);
        if let Some(rejection) = ok(model(&source, options).constrain(&point, 1)).rejection {
            panic!("{backend:?}: {rejection}");
        }
        let numbers = |line: &String| {
            let words = line.split(['[', ']', '(', ')', ',']).filter(|word| !word.is_empty());
            words.map(|word| word.parse().expect("only numbers are printed")).collect()
        };
        let values: Vec<_> = lines.lock().unwrap().iter().map(numbers).collect();
        assert_eq!(values.len(), expressions.len(), "a line is printed for each expression");
        values
    }

    #[track_caller]
    pub fn check_values(self, table: &[(&str, &[f64])]) {
        let expressions: Vec<_> = table.iter().map(|row| row.0).collect();
        on_each_backend(|backend| {
            let rows = table.iter().zip(self.evaluate(backend, &expressions));
            rows.filter_map(|(&(expression, expected), found)| self.compare(expression, &found, expected)).collect()
        });
    }

    #[track_caller]
    pub fn check_scalars(self, table: &[(&str, f64)]) {
        let rows = table.iter().map(|(expression, expected)| (*expression, std::slice::from_ref(expected)));
        self.check_values(&rows.collect::<Vec<_>>());
    }

    #[track_caller]
    pub fn check_identities(self, table: &[(&str, &str)]) {
        let expressions: Vec<_> = table.iter().flat_map(|&(left, right)| [left, right]).collect();
        on_each_backend(|backend| {
            let values = self.evaluate(backend, &expressions);
            table
                .iter()
                .zip(values.chunks(2))
                .filter_map(|(row, pair)| self.compare(row.0, &pair[0], &pair[1]))
                .collect()
        });
    }

    #[track_caller]
    pub fn check_gradients(self, expressions: &[&str]) {
        let terms = (1..).zip(expressions).map(|(k, expression)| format!("term_[{k}] = {expression};\n"));
        let (count, setup, terms) = (expressions.len(), self.setup, join(terms));
        let (source, point) = self.program(&format!(
            "transformed parameters {{ vector[{count}] term_; {{\n{setup}\n{terms}}}}} model {{ target += term_; }}"
        ));
        let reference = model(&source, Backend::default());
        let slopes: Vec<_> = (0..point.len()).map(|k| differences(&reference, &point, k)).collect();
        on_each_backend(|backend| {
            let (_, gradient) = ok(model(&source, backend).gradient(&point));
            let compare = |((found, slopes), at): ((&f64, &Vec<f64>), &f64)| {
                let expected: f64 = slopes.iter().sum();
                let users = expressions.iter().zip(slopes).filter(|&(_, &slope)| slope != 0.0).map(|(user, _)| user);
                (!relative_eq!(*found, expected, epsilon = 1e-7, max_relative = 1e-6)).then(|| {
                    format!("the derivative at ${at} of {:?} is {found}, not {expected}", users.collect::<Vec<_>>())
                })
            };
            gradient.iter().zip(&slopes).zip(&point).filter_map(compare).collect()
        });
    }

    #[track_caller]
    pub fn check_rejections(self, table: &[(&str, &str)]) {
        self.check_errors(table, true);
    }

    #[track_caller]
    pub fn check_failures(self, table: &[(&str, &str)]) {
        self.check_errors(table, false);
    }

    #[track_caller]
    fn check_errors(self, table: &[(&str, &str)], is_rejection: bool) {
        let cases =
            table.iter().enumerate().map(|(k, (expression, _))| format!("if (row_ == {k}) print({expression});\n"));
        let (source, point) =
            self.program(&format!("generated quantities {{{{ real row_ = $0;\n{}\n{}}}}}", self.setup, join(cases)));
        on_each_backend(|backend| {
            let (model, mut point) = (model(&source, backend), point.clone());
            let compare = |(k, (expression, words)): (usize, &(&str, &str))| {
                point[0] = k as f64;
                let error =
                    model.constrain(&point, 1).map_or_else(|error| Some(run_error(error)), |draw| draw.rejection);
                let fits = |error: &RunError| error.is_rejection == is_rejection && mentions(&error.message, words);
                (!error.as_ref().is_some_and(fits)).then(|| format!("{expression} gives {error:?}, not `{words}`"))
            };
            table.iter().enumerate().filter_map(compare).collect()
        });
    }

    /// The program that ends with `blocks`, with a parameter for each dollar there, and the point of their values.
    fn program(self, blocks: &str) -> (String, Vec<f64>) {
        let mut pieces = blocks.split('$');
        let (mut text, mut point) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
        for piece in pieces {
            let length = piece.find(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c)).unwrap_or(piece.len());
            point.push(piece[..length].parse().expect("a number follows each dollar"));
            text += &format!("p_[{}]{}", point.len(), &piece[length..]);
        }
        (format!("functions {{ {} }} parameters {{ vector[{}] p_; }} {text}", self.functions, point.len()), point)
    }

    fn compare(self, expression: &str, found: &[f64], expected: &[f64]) -> Option<String> {
        let close = |(&found, &expected): (&f64, &f64)| {
            let epsilon = if expected.abs() < 1e-300 { self.tolerance } else { 0.0 };
            relative_eq!(found, expected, epsilon = epsilon, max_relative = self.tolerance)
                || (found.is_nan() && expected.is_nan())
        };
        let agree = found.len() == expected.len() && found.iter().zip(expected).all(close);
        (!agree).then(|| format!("{expression} is {found:?}, not {expected:?}"))
    }
}

/// The derivative of each transformed parameter along coordinate `k`, to fourth order.
fn differences(model: &Model, point: &[f64], k: usize) -> Vec<f64> {
    let step = 1e-4 * if point[k] == 0.0 { 1.0 } else { point[k].abs() };
    let [far_left, left, right, far_right] = [-2.0, -1.0, 1.0, 2.0].map(|steps| {
        let mut moved = point.to_vec();
        moved[k] += steps * step;
        ok(model.constrain(&moved, 1)).values.split_off(point.len())
    });
    (0..left.len()).map(|t| (8.0 * (right[t] - left[t]) - (far_right[t] - far_left[t])) / (12.0 * step)).collect()
}

/// Fails with all the complaints that `check` has about any backend.
#[track_caller]
fn on_each_backend(check: impl Fn(Backend) -> Vec<String>) {
    for &backend in Backend::ALL.iter().rev() {
        let complaints = check(backend);
        assert!(complaints.is_empty(), "on {backend:?}:\n{}", complaints.join("\n"));
    }
}

/// The model of a program that takes no data.
#[track_caller]
pub fn model(source: &str, options: impl Into<Options>) -> Model {
    ok(Model::new(source, &Data::new(), options))
}

/// Options that keep what the program prints, and the lines so far.
pub fn recording(backend: Backend) -> (Options, Arc<Mutex<Vec<String>>>) {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&lines);
    (Options { printer: Arc::new(move |line| kept.lock().unwrap().push(line.to_owned())), ..backend.into() }, lines)
}

/// Like `unwrap`, but shows the error as a user would see it.
#[track_caller]
pub fn ok<T>(result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// The error of a run, which is what `error` must be.
#[track_caller]
pub fn run_error(error: Error) -> RunError {
    let Error::Run(error) = error else { panic!("{error}") };
    error
}

/// Whether `message` has each of the `words`.
pub fn mentions(message: &str, words: &str) -> bool {
    words.split_whitespace().all(|word| message.contains(word))
}

/// Requires that the text of `error` has the `phrase`.
#[track_caller]
pub fn assert_says(error: impl ToString, phrase: &str) {
    let message = error.to_string();
    assert!(message.contains(phrase), "`{phrase}` is not in:\n{message}");
}

fn join(lines: impl Iterator<Item = String>) -> String {
    lines.collect()
}
