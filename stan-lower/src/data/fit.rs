//! Fits data to a declaration.

use rustc_hash::FxHashSet;
use stanlift_front::typed::{Block, Origin, Program, VariableId};
use stanlift_ir::Table;

use super::error::{sized, tuple_of};
use super::{Array, Data, DataError, Datum, Defect, Flaw};
use crate::model::{Constant, Extent};
use crate::value::Tree;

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
        let data = program.variables.iter().filter(|variable| variable.origin == Origin::Global(Block::Data));
        let declared: FxHashSet<_> = data.map(|variable| variable.name.as_str()).collect();
        stanlift_front::similar(name, self.0.keys().map(String::as_str).filter(|key| !declared.contains(key)))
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
            Ok(Tree::Leaf(Constant { extent: extent.clone(), table: array.table(extent)? }))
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
