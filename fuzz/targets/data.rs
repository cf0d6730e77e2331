//! Any text is refused with a message, or is data that are fitted to declarations of each kind.

#![no_main]

use std::sync::LazyLock;

use stanlift::{Backend, Data, Error, Model, Program, on_deep_stack};

const DECLARATIONS: &[&str] = &[
    "int<lower=0> N; vector[N] y;",
    "int N, K; matrix[N, K] x; array[N] int<lower=0, upper=1> y;",
    "int J; array[J] real y; array[J] real<lower=0> sigma;",
    "complex y; complex_matrix[1, 2] x;",
    "int N; array[N] tuple(real, array[2] int) y;",
    "int K; array[2] simplex[K] y;",
];

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    DECLARATIONS.iter().map(|it| Program::new(&format!("data {{ {it} }}")).expect("it is well typed")).collect()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let errors: Vec<Error> = on_deep_stack(|| match Data::from_json(text) {
        Ok(data) => PROGRAMS.iter().filter_map(|program| Model::bind(program, &data, Backend::Interp).err()).collect(),
        Err(error) => vec![error.into()],
    });
    assert!(errors.iter().all(|error| !error.to_string().is_empty()));
});
