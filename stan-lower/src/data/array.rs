//! The numbers of a value, as data give them and as a variable holds them.

use stanlift_ir::{Environment, ScalarType, Table};

use super::{Defect, Flaw, count};
use crate::model::{Constant, Extent};
use crate::value::{Form, Kind};

/// The most numbers of one array.
pub(super) const MAX_NUMBERS: usize = Environment::MAX_ELEMENTS as usize;

/// Numbers, last index fastest.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Array {
    pub sizes: Vec<usize>,
    /// Ints if they all can be, so that a variable of either kind most often shares them as they are.
    numbers: Table,
}

impl Array {
    /// The array of the reals with these bits.
    pub fn new(sizes: Vec<usize>, mut words: Vec<u64>) -> Self {
        words.shrink_to_fit();
        // Comparing bits keeps −0 a real.
        if !words.iter().all(|&word| f64::from(f64::from_bits(word) as i32).to_bits() == word) {
            return Self { sizes, numbers: Table::new(ScalarType::Real, words) };
        }
        words.iter_mut().for_each(|word| *word = (f64::from_bits(*word) as i64).cast_unsigned());
        Self { sizes, numbers: Table::new(ScalarType::Int, words) }
    }

    /// What a variable holds.
    pub fn of(Constant { extent, table }: &Constant) -> Self {
        let mut words = vec![0; table.words().len()];
        copy_reals(table, matrix_sizes(extent).map(|(rows, cols)| (cols, rows)), extent.kind, &mut words);
        Self::new(extent.in_data(), words)
    }

    pub fn reals(&self) -> impl Iterator<Item = f64> {
        let element = self.numbers.element();
        self.numbers.words().iter().map(move |&word| real(element, word))
    }

    /// Its numbers, as a variable of this extent holds them in memory.
    pub fn table(&self, extent: &Extent) -> Result<Table, Flaw> {
        let (declared, len) = (extent.in_data(), self.numbers.words().len());
        // R and NumPy do not keep a scalar apart from an array of one.
        if self.sizes != declared && (len, count(&declared)) != (1, 1) {
            return Err(Defect::Sizes { found: self.sizes.clone(), declared }.into());
        }
        if len > MAX_NUMBERS {
            return Err(Defect::TooMany(MAX_NUMBERS).into());
        }
        if extent.kind.element() == self.numbers.element() && matrix_sizes(extent).is_none() {
            return Ok(self.numbers.clone());
        }
        let mut words = Vec::new();
        words.try_reserve_exact(len).map_err(|_| Defect::OutOfMemory)?;
        if extent.kind == Kind::Int {
            for (position, number) in self.reals().enumerate() {
                words.push(whole(number).map_err(|defect| locate(defect, position, &declared))?);
            }
        } else {
            words.resize(len, 0);
            copy_reals(&self.numbers, matrix_sizes(extent), extent.kind, &mut words);
        }
        Ok(Table::new(extent.kind.element(), words))
    }
}

fn real(element: ScalarType, word: u64) -> f64 {
    if element == ScalarType::Int { word.cast_signed() as f64 } else { f64::from_bits(word) }
}

/// The word that holds `number` as an int.
fn whole(number: f64) -> Result<u64, Defect> {
    match number as i32 {
        int if f64::from(int) == number => Ok(i64::from(int).cast_unsigned()),
        _ if number.fract() == 0.0 => Err(Defect::IntRange(number)),
        _ => Err(Defect::NotWhole(number)),
    }
}

/// The flaw of an array of these sizes that has a defect at `position`.
fn locate(defect: Defect, position: usize, sizes: &[usize]) -> Flaw {
    let outwards = |(flaw, position): (Flaw, usize), size: &usize| (flaw.in_element(position % size), position / size);
    sizes.iter().rev().fold((defect.into(), position), outwards).0
}

/// The rows and columns of an extent's matrices, if it has any whose order in memory is not that of the data.
fn matrix_sizes(extent: &Extent) -> Option<(usize, usize)> {
    match (extent.form, &extent.sizes[..]) {
        (Form::Matrix, &[.., rows, cols]) if rows > 1 && cols > 1 => Some((rows, cols)),
        _ => None,
    }
}

/// Writes the numbers of `table` as reals. Any `matrices` of these rows and columns are transposed.
fn copy_reals(table: &Table, matrices: Option<(usize, usize)>, kind: Kind, copy: &mut [u64]) {
    /// So many rows at a time keep both the reads and the writes in the cache.
    const BAND: usize = 32;
    let element = table.element();
    let bits = |word| real(element, word).to_bits();
    let Some((rows, cols)) = matrices else {
        return copy.iter_mut().zip(table.words()).for_each(|(to, &word)| *to = bits(word));
    };
    let width = kind.width() as usize;
    let each = count(&[rows, cols, width]);
    for (from, to) in table.words().chunks(each).zip(copy.chunks_mut(each)) {
        for first in (0..rows).step_by(BAND) {
            for (col, part) in (0..cols).flat_map(|col| (0..width).map(move |part| (col, part))) {
                for row in first..rows.min(first + BAND) {
                    to[(col * rows + row) * width + part] = bits(from[(row * cols + col) * width + part]);
                }
            }
        }
    }
}
