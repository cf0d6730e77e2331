//! `stanlift bench`

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;
use stanlift::sampler::{Evaluator, Failure, Fatal, Model as _};

use crate::Error;
use crate::arguments::Density;
use crate::points::write_object;

const BATCHES: usize = 60;
const BATCH_TIME: Duration = Duration::from_millis(2);

pub fn run(Density { points: arguments, terms }: &Density, out: &mut dyn Write) -> Result<(), Error> {
    let start = Instant::now();
    let model = arguments.input.model(terms.terms())?;
    let points = arguments.read(&model)?;
    let mut evaluator = model.evaluator(arguments.input.seed, 0)?;
    let mut gradient = vec![0.0; model.dim()];
    let mut compile_time = None;
    // Timing a rejection would say nothing about the gradient.
    for point in &points {
        evaluator.log_density(point, &mut gradient).map_err(|failure| match failure {
            Failure::Rejected => Fatal(evaluator.explain(point)),
            Failure::Fatal(fatal) => fatal,
        })?;
        compile_time.get_or_insert_with(|| start.elapsed());
    }
    let compile_time = compile_time.ok_or_else(|| Error::NoPoints(arguments.at.clone()))?;

    let mut batch = |calls: usize| {
        let start = Instant::now();
        for point in &points {
            for _ in 0..calls {
                black_box(evaluator.log_density(black_box(point), &mut gradient).is_ok());
            }
        }
        start.elapsed()
    };
    let mut calls = 1;
    while batch(calls) < BATCH_TIME * 2 / 3 {
        calls *= 2;
    }
    let best = (0..BATCHES).map(|_| batch(calls)).min().unwrap_or_default();
    let gradient_ns = best.as_secs_f64() * 1e9 / (calls * points.len()) as f64;
    write_object(out, [("compile_ms", json!(compile_time.as_secs_f64() * 1e3)), ("gradient_ns", json!(gradient_ns))])
}
