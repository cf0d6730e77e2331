//! Fits data to a declaration.

use stanlift_front::typed::{Block, Origin, Program, VariableId};
use stanlift_ir::{ScalarType, Table};

use super::error::{sized, tuple_of};
use super::{Array, Data, DataError, Datum, Defect, Flaw, count};
use crate::model::{Constant, Extent};
use crate::value::{Form, Kind, Tree};

impl Data {
    /// The value of a variable that is declared with these sizes.
    pub(crate) fn fit(
        &self,
        program: &Program,
        variable: VariableId,
        declared: &Tree<Extent>,
    ) -> Result<Tree<Constant>, DataError> {
        let variable = &program[variable];
        let value = match self.0.get(&variable.name) {
            Some(Datum(given)) => given.as_ref().map_err(Flaw::clone).and_then(|given| fit(given, declared)),
            None => nothing(declared)
                .ok_or_else(|| Defect::Missing { similar: self.similar(program, &variable.name) }.into()),
        };
        value.map_err(|Flaw { path, defect }| DataError {
            element: variable.name.clone() + &path,
            defect,
            span: variable.span,
        })
    }

    fn similar(&self, program: &Program, name: &str) -> Option<String> {
        let data = || program.variables.iter().filter(|variable| variable.origin == Origin::Global(Block::Data));
        let unused = self.0.keys().map(String::as_str).filter(|&key| data().all(|variable| variable.name != key));
        stanlift_front::similar(name, unused)
    }
}

/// The value of a variable that holds no numbers.
fn nothing(declared: &Tree<Extent>) -> Option<Tree<Constant>> {
    let empty =
        |extent: &Extent| Constant { extent: extent.clone(), table: Table::new(extent.kind.element(), Vec::new()) };
    declared.leaves().iter().all(|extent| extent.sizes.contains(&0)).then(|| declared.map(empty))
}

fn fit(given: &Tree<Array>, declared: &Tree<Extent>) -> Result<Tree<Constant>, Flaw> {
    // JSON cannot give the inner sizes of an empty array, and `[]` is how most writers save any empty value.
    if let (Tree::Leaf(Array { sizes, .. }), Some(empty)) = (given, nothing(declared))
        && sizes.contains(&0)
        && (sizes.len() == 1 || declared.leaves()[0].sizes.starts_with(sizes))
    {
        return Ok(empty);
    }
    match (given, declared) {
        (Tree::Leaf(array), Tree::Leaf(extent)) => {
            Ok(Tree::Leaf(Constant { extent: extent.clone(), table: table(array, extent)? }))
        }
        (Tree::Tuple(given), Tree::Tuple(declared)) if given.len() == declared.len() => {
            let fields = given.iter().zip(declared).enumerate();
            let fields = fields.map(|(k, (given, declared))| fit(given, declared).map_err(|flaw| flaw.in_field(k)));
            fields.collect::<Result<_, _>>().map(Tree::Tuple)
        }
        _ => {
            let (found, declared) = (describe(given, |array| &array.sizes), describe(declared, |extent| &extent.sizes));
            Err(Defect::Structure { found, declared }.into())
        }
    }
}

pub(super) fn describe<T>(tree: &Tree<T>, sizes: impl Fn(&T) -> &Vec<usize>) -> String {
    match tree {
        Tree::Leaf(leaf) => sized(sizes(leaf)),
        Tree::Tuple(fields) => tuple_of(fields.len()),
    }
}

/// The numbers of `array`, as a variable of this extent holds them in memory.
fn table(array: &Array, extent: &Extent) -> Result<Table, Flaw> {
    let declared: Vec<_> = extent.sizes.iter().copied().chain((extent.kind == Kind::Complex).then_some(2)).collect();
    let words = array.numbers.words();
    // R and NumPy do not keep a scalar apart from an array of one.
    if array.sizes != declared && (words.len(), count(&declared)) != (1, 1) {
        return Err(Defect::Sizes { found: array.sizes.clone(), declared }.into());
    }
    match (extent.kind, extent.form, &extent.sizes[..]) {
        (Kind::Int, ..) => {
            let int =
                |(position, &word)| whole(f64::from_bits(word)).map_err(|defect| locate(defect, position, &declared));
            Ok(Table::new(ScalarType::Int, words.iter().enumerate().map(int).collect::<Result<_, _>>()?))
        }
        (kind, Form::Matrix, &[.., rows, cols]) if rows > 1 && cols > 1 => {
            Ok(Table::new(ScalarType::Real, by_columns(words, rows, cols, kind.width() as usize)))
        }
        _ => Ok(array.numbers.clone()),
    }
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

/// Matrices that lie row by row, with `width` words a number, laid column by column.
pub(super) fn by_columns(words: &[u64], rows: usize, cols: usize, width: usize) -> Vec<u64> {
    let mut transposed = vec![0; words.len()];
    let each = count(&[rows, cols, width]);
    for (from, to) in words.chunks(each).zip(transposed.chunks_mut(each)) {
        for (row, numbers) in from.chunks(cols * width).enumerate() {
            for (col, number) in numbers.chunks(width).enumerate() {
                to[(col * rows + row) * width..][..width].copy_from_slice(number);
            }
        }
    }
    transposed
}
