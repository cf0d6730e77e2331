//! What the compiler made of each line of a model, and what each costs.

#[cfg(not(target_family = "wasm"))]
mod profile;
#[cfg(not(target_family = "wasm"))]
mod stretches;
mod wording;

use std::collections::BTreeMap;

use stanlift_front::source::{SourceMap, Span};
use stanlift_ir::{Finding, Module, Origin, Remark};

use crate::stack::deep;
use crate::{Error, Function, Model, RunError};

/// An account of a model's gradient. Its text is a report for a modeller.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The lines that there is something to say about, in order.
    pub lines: Vec<ExplainedLine>,
    /// The nanoseconds that a whole gradient takes, or why that could not be measured.
    pub nanoseconds: Result<f64, String>,
}

/// One line of a program.
#[derive(Clone, Debug)]
pub struct ExplainedLine {
    /// The name of its file.
    pub file: String,
    /// Its number, counted from 1.
    pub number: usize,
    /// Its text, without the indentation.
    pub text: String,
    /// What passes made of the statements that start on it, each said once.
    pub findings: Vec<Finding>,
    /// What its loops and kernels take of a gradient, if it has any of its own and they were timed.
    pub nanoseconds: Option<f64>,
}

/// The nanoseconds that a gradient takes.
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "nothing is timed there"))]
struct Profile {
    total: f64,
    parts: Vec<(Origin, f64)>,
}

impl Model {
    /// Says what the passes made of each line, and measures where the gradient's time goes, which takes about half a
    /// second. Nothing is timed on the interpreter, or where there is no clock.
    ///
    /// ```
    /// use stanlift::{Backend, Data, Model};
    ///
    /// let source = "data { array[6] int y; } parameters { real<lower=0> rate; } model { y ~ poisson(rate); }";
    /// let data = Data::from_json(r#"{"y": [3, 1, 4, 1, 5, 9]}"#)?;
    /// println!("{}", Model::new(source, &data, Backend::default())?.explain()?);
    /// # Ok::<(), stanlift::Error>(())
    /// ```
    pub fn explain(&self) -> Result<Explanation, Error> {
        deep(|| {
            let mut module = self.optimise(Function::Gradient, |_, _| {})?;
            let remarks = std::mem::take(&mut module.remarks);
            let profile = self.profile(module);
            self.options.poll().map_err(RunError::from)?;
            Ok(Explanation::new(&self.bound.program().sources, &remarks, profile))
        })
    }

    #[cfg(not(target_family = "wasm"))]
    fn profile(&self, gradient: Module) -> Result<Profile, String> {
        profile::measure(self, gradient)
    }

    #[cfg(target_family = "wasm")]
    fn profile(&self, _: Module) -> Result<Profile, String> {
        Err("there is no clock here".to_owned())
    }
}

impl Explanation {
    fn new(sources: &SourceMap, remarks: &[Remark], profile: Result<Profile, String>) -> Self {
        let mut lines = Lines { sources, by_start: BTreeMap::new() };
        for &Remark { origin, finding } in remarks {
            if let Some(line) = lines.at(origin).filter(|line| !line.findings.contains(&finding)) {
                line.findings.push(finding);
            }
        }
        for &(origin, nanoseconds) in profile.iter().flat_map(|profile| &profile.parts) {
            if let Some(line) = lines.at(origin) {
                *line.nanoseconds.get_or_insert(0.0) += nanoseconds;
            }
        }
        Self { lines: lines.by_start.into_values().collect(), nanoseconds: profile.map(|profile| profile.total) }
    }
}

struct Lines<'a> {
    sources: &'a SourceMap,
    by_start: BTreeMap<u32, ExplainedLine>,
}

impl Lines<'_> {
    /// The line of `origin`. Code that passes make for no statement has the default one, where none can start.
    fn at(&mut self, origin: Origin) -> Option<&mut ExplainedLine> {
        let line = (origin != Origin::default()).then(|| self.sources.line(Span { start: origin.0, end: origin.0 }))?;
        Some(self.by_start.entry(line.start).or_insert_with(|| {
            let (place, text) = (self.sources.locate(line), self.sources.text(line).trim().to_owned());
            ExplainedLine { file: place.file.to_owned(), number: place.line, text, findings: vec![], nanoseconds: None }
        }))
    }
}
