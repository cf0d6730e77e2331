//! Data, with a number for each row.

use std::hash::{Hash, Hasher};

use crate::{Scalar, ScalarType, Table};

/// How many of a column's words its hash reads.
const HASHED_WORDS: usize = 64;

/// Consecutive elements of a table. Columns are equal if their elements are.
#[derive(Clone)]
pub struct Column {
    pub table: Table,
    pub start: usize,
    pub len: usize,
}

impl Column {
    pub fn whole(table: Table) -> Self {
        Self { start: 0, len: table.words().len(), table }
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.table.words()[self.start..self.start + self.len]
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        let (these, those) = (self.words(), other.words());
        self.table.element() == other.table.element() && (std::ptr::eq(these, those) || these == those)
    }
}

impl Eq for Column {}

impl Hash for Column {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len.hash(state);
        self.words().iter().step_by((self.len / HASHED_WORDS) | 1).for_each(|word| word.hash(state));
    }
}

/// What is known at compile time of each row. It always takes the first form that fits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Data {
    Const(Scalar),
    /// The ints `start + step × row`.
    Steps {
        start: i64,
        step: i64,
        len: usize,
    },
    Column(Column),
}

impl Data {
    pub fn steps(start: i64, step: i64, len: usize) -> Self {
        if step == 0 || len == 1 { Self::Const(Scalar::Int(start)) } else { Self::Steps { start, step, len } }
    }

    /// The column is not empty.
    pub fn column(column: Column) -> Self {
        let (words, element) = (column.words(), column.table.element());
        let step = match words {
            [first, second, ..] if element == ScalarType::Int => second.wrapping_sub(*first),
            _ => 0,
        };
        match words.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) {
            true if step == 0 => Self::Const(Scalar::from_bits(element, words[0])),
            true => Self::steps(words[0] as i64, step as i64, words.len()),
            false => Self::Column(column),
        }
    }

    pub fn reals(values: impl IntoIterator<Item = f64>) -> Self {
        Self::column(Column::whole(Table::reals(values)))
    }

    pub fn element(&self) -> ScalarType {
        match self {
            Self::Const(value) => value.ty(),
            Self::Steps { .. } => ScalarType::Int,
            Self::Column(column) => column.table.element(),
        }
    }

    /// How many rows it has, unless it is the same in any number of them.
    pub fn rows(&self) -> Option<usize> {
        match self {
            Self::Const(_) => None,
            Self::Steps { len, .. } | Self::Column(Column { len, .. }) => Some(*len),
        }
    }

    /// Its first int and its step, if the step never changes.
    pub fn progression(&self) -> Option<(i64, i64)> {
        match *self {
            Self::Const(Scalar::Int(start)) => Some((start, 0)),
            Self::Steps { start, step, .. } => Some((start, step)),
            _ => None,
        }
    }

    #[inline]
    pub fn word(&self, row: usize) -> u64 {
        match self {
            Self::Const(value) => value.to_bits(),
            Self::Steps { start, step, .. } => start.wrapping_add(step.wrapping_mul(row as i64)) as u64,
            Self::Column(column) => column.table.words()[column.start + row],
        }
    }

    /// An int as an index, which is huge if the int is negative.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        usize::try_from(self.word(row)).unwrap_or(usize::MAX)
    }

    #[inline]
    pub fn real(&self, row: usize) -> f64 {
        f64::from_bits(self.word(row))
    }

    /// The greatest of some indices.
    pub fn greatest_index(&self) -> usize {
        (0..self.rows().unwrap_or(1)).map(|row| self.index(row)).max().unwrap_or(0)
    }

    /// The greatest absolute value of some reals; infinite if any is NaN.
    pub fn magnitude(&self) -> f64 {
        let sizes = (0..self.rows().unwrap_or(1)).map(|row| self.real(row).abs().to_bits());
        f64::from_bits(sizes.max().unwrap_or(0).min(f64::INFINITY.to_bits()))
    }
}

/// A sum that is rounded only once, in effect.
#[derive(Clone, Copy, Default)]
pub struct Total {
    rounded: f64,
    error: f64,
}

impl Total {
    #[inline]
    pub fn add(&mut self, term: f64) {
        let sum = self.rounded + term;
        let taken = sum - self.rounded;
        self.error += (self.rounded - (sum - taken)) + (term - taken);
        self.rounded = sum;
    }

    pub fn add_product(&mut self, a: f64, b: f64) {
        self.add(a * b);
        self.error += a.mul_add(b, -(a * b));
    }

    pub fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.error } else { self.rounded }
    }
}
