//! Decisions that are read from bytes, so that shrinking the bytes simplifies whatever they generate.

/// A stream of choices. Past its end each is 0, which always stands for the simplest option.
#[derive(Default)]
pub struct Choices(std::vec::IntoIter<u8>);

impl Choices {
    /// The stream of these bytes.
    pub fn new(choices: &[u8]) -> Self {
        Self(Vec::from(choices).into_iter())
    }

    /// A number that is at least 0 and below `limit`.
    pub fn below(&mut self, limit: i64) -> i64 {
        i64::from(self.0.next().unwrap_or(0)) % limit
    }

    /// True for one choice in `odds`.
    pub fn one_in(&mut self, odds: i64) -> bool {
        self.below(odds) == odds - 1
    }

    /// One of the `options`. The simplest is the first.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as i64) as usize]
    }

    /// One of the `items` that pass `test`, if any does. The simplest is the last.
    pub fn find<T: Copy>(&mut self, items: &[T], test: impl Fn(&T) -> bool) -> Option<T> {
        let options: Vec<T> = items.iter().rev().copied().filter(test).collect();
        (!options.is_empty()).then(|| self.pick(&options))
    }
}
