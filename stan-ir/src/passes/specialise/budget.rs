//! The limit on the specialiser's memory.

use std::hint::black_box;

use crate::{Environment, Module};

/// How large the data may grow.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub rows: usize,
    pub words: usize,
}

impl Budget {
    /// However small the data, a nest may have this many rows, and columns may take this many words.
    const FREE: Self = Self { rows: 1 << 17, words: 1 << 24 };
    /// Data of more numbers than this earn no more, which keeps the columns within the limit on a run's memory.
    const MOST_GIVEN: usize = (Environment::MAX_ELEMENTS as usize - Self::FREE.words) / 8;

    pub fn of(module: &Module) -> Self {
        let entry = module.entry();
        let inputs = entry.params.iter().filter_map(|&param| entry.types[param].fixed_len()).map(|len| len as usize);
        let given =
            module.tables.values().map(|table| table.words().len()).chain(inputs).fold(0, usize::saturating_add);
        let shares = std::iter::successors(Some(given.min(Self::MOST_GIVEN)), |given| Some(given / 2));
        let mut budgets = shares.map(|n| Self { rows: Self::FREE.rows.max(2 * n), words: Self::FREE.words + 8 * n });
        budgets.find(Self::is_affordable).expect("the least budget is")
    }

    /// Whether the system has room for the columns, and as much again for the work on them. Making a column cannot fail,
    /// so this is asked in advance.
    fn is_affordable(&self) -> bool {
        self.words <= 2 * Self::FREE.words
            || black_box(&mut Vec::<u64>::new()).try_reserve_exact(2 * self.words).is_ok()
    }
}
