//! Seeded searches for counterexamples.

use std::cell::Cell;
use std::env;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use stanlift::ir::passes::Pipeline;
use stanlift::testing::Reference;

/// Tries `property` on `count` random cases, unless `PROPTEST_CASES` gives another count, and says how many it tried.
pub fn search<S: Strategy>(count: u32, cases: &S, property: impl Fn(&S::Value) -> TestCaseResult) -> usize {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 20_000, ..Config::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = count;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    let count = config.cases as usize;
    TestRunner::new(config).run(cases, |case| property(&case)).unwrap_or_else(|error| panic!("{error}"));
    count
}

/// The passes of `pipeline` whose bits are in `chosen`, and always `differentiate`.
pub fn some_passes(pipeline: &Pipeline, chosen: u64) -> Pipeline {
    let passes = pipeline.passes().iter().enumerate();
    let kept = passes.filter(|(bit, pass)| chosen >> bit & 1 == 1 || pass.name() == "differentiate");
    Pipeline::new(kept.map(|(_, pass)| pass.clone()))
}

/// Counts what finite differences have confirmed.
#[derive(Default)]
pub struct Differences {
    densities: Cell<usize>,
    finite: Cell<usize>,
    coordinates: Cell<usize>,
    compared: Cell<usize>,
}

impl Differences {
    pub fn compare(&self, reference: &Reference, dim: usize) -> TestCaseResult {
        self.densities.update(|n| n + 1);
        if reference.is_finite() {
            self.finite.update(|n| n + 1);
            self.coordinates.update(|n| n + dim);
            self.compared.set(self.compared.get() + reference.compare_finite_differences()?);
        }
        Ok(())
    }

    /// Checks that most densities were finite and smooth, and gives the number that were not finite.
    pub fn assert_most_were_compared(self) -> usize {
        let [densities, finite, coordinates, compared] =
            [self.densities, self.finite, self.coordinates, self.compared].map(Cell::into_inner);
        println!("{finite} of {densities} densities are finite; {compared} of {coordinates} derivatives were compared");
        assert!(finite >= densities * 3 / 4 && compared >= coordinates * 9 / 10);
        densities - finite
    }
}
