//! Tests of the front end, from source text to a typed tree or a message.

mod errors;
mod limits;
mod programs;
mod signatures;

use std::{borrow::Cow, io};

use stanlift_front::{Diagnostic, signature::Library, typed::Program};

const ARITHMETIC: &str = "(T, T) => T for T in any; (T, real) => T for T in dense; (real, T) => T for T in dense";

const FUNCTIONS: [(&str, &str); 20] = [
    ("add", ARITHMETIC),
    ("subtract", ARITHMETIC),
    ("elt_multiply", ARITHMETIC),
    ("multiply", "(T, T) => T for T in int | real; (matrix, vector) => vector"),
    ("divide", "(T, T) => T for T in int | real; (real, matrix) => matrix"),
    ("mdivide_right", "(row_vector, matrix) => row_vector"),
    ("minus", "(T) => T for T in any"),
    ("transpose", "(row_vector) => vector"),
    ("pow", "binary"),
    ("logical_lt", "(int | real, int | real) => int"),
    ("exp", "unary; (complex) => complex"),
    ("size", "(array[0..7] any) => int"),
    ("to_int", "(real) => int"),
    ("normal_lpdf", "(reals, reals, reals) => real"),
    ("normal_lcdf", "(reals, reals, reals) => real"),
    ("normal_lccdf", "(reals, reals, reals) => real"),
    ("normal_rng", "(numbers, numbers) => draws(real)"),
    ("poisson_lpmf", "(ints, reals) => real"),
    ("poisson_rng", "(numbers) => draws(int)"),
    ("hypot", "binary"),
];

struct SmallLibrary;

impl Library for SmallLibrary {
    fn signatures(&self, name: &str) -> Option<Cow<'_, str>> {
        FUNCTIONS.iter().find(|(known, _)| *known == name).map(|&(_, text)| text.into())
    }

    fn names(&self) -> Vec<String> {
        FUNCTIONS.iter().map(|(name, _)| name.to_string()).collect()
    }
}

fn includes(path: &str) -> io::Result<String> {
    match path {
        "twice.stan" => Ok("\u{feff}real twice(real x) { return x + x; }".into()),
        "faulty.stan" => Ok("real x;\nreal x;".into()),
        "cycle.stan" => Ok("#include cycle.stan".into()),
        _ if path.starts_with("deeper") => Ok(format!("#include {path}_")),
        _ if path.starts_with("doubling") && path.len() < 50 => Ok(format!("#include {path}_\n").repeat(2)),
        _ if path.starts_with("doubling") => Ok(String::new()),
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}

fn check(source: &str) -> Result<Program, Diagnostic> {
    stanlift_front::check("model.stan", source, &includes, &SmallLibrary)
}

fn accept(source: &str) -> Program {
    check(source).unwrap_or_else(|diagnostic| panic!("{diagnostic}"))
}

fn refuse(source: &str) -> Diagnostic {
    check(source).expect_err("the program should be refused")
}
