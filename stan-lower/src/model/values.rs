//! The values that handlers take and give, by the names of their variables.

use std::iter::repeat_n;

use stanlift_front::typed::{Block, Origin, VariableId};
use stanlift_ir::Table;

use super::declaration::{Declared, declarations};
use super::{Constant, Extent, Model};
use crate::data::{Data, DataError, Datum, count};
use crate::value::{Form, Kind, Tree};

impl Model {
    /// The variable of the data, the transformed data or the parameters that has this name, and its block.
    pub fn global(&self, name: &str) -> Option<(VariableId, Block)> {
        (0..).map(VariableId).zip(&self.program.variables).find_map(|(id, variable)| match variable.origin {
            Origin::Global(block) if block <= Block::Parameters && variable.name == name => Some((id, block)),
            _ => None,
        })
    }

    /// Whether a [global](Self::global) variable holds only ints or reals, and no tuple.
    pub fn is_plain(&self, variable: VariableId) -> bool {
        matches!(self.extents(variable), Tree::Leaf(extent) if extent.kind != Kind::Complex)
    }

    /// The value that `values` gives a parameter, as a table for each buffer of its site.
    pub fn tables(&self, parameter: VariableId, values: &Data) -> Result<Vec<Table>, DataError> {
        let value = values.fit(&self.program, parameter, &self.extents(parameter))?;
        Ok(value.leaves().into_iter().map(|part| part.table.clone()).collect())
    }

    /// The real that `weights` gives each number of a [plain](Self::is_plain) variable. It may give one for each vector
    /// or matrix of an array.
    pub fn weights(&self, variable: VariableId, weights: &Data) -> Result<Table, DataError> {
        let extent = Extent { kind: Kind::Real, ..self.extents(variable).leaf().clone() };
        let fit = |extent| weights.fit(&self.program, variable, &Tree::Leaf(extent)).map(|it| it.leaf().table.clone());
        let (outer, inner) = extent.sizes.split_at(extent.sizes.len() - extent.form.rank());
        match fit(Extent { kind: Kind::Real, form: Form::Scalar, sizes: outer.to_vec() }) {
            Ok(table) => {
                Ok(Table::reals(table.words().iter().flat_map(|&it| repeat_n(f64::from_bits(it), count(inner)))))
            }
            Err(_) => fit(extent.clone()),
        }
    }

    /// The value of a [global](Self::global) variable. For a parameter, these are the `numbers` of its site's buffers.
    pub fn datum(&self, variable: VariableId, numbers: &[f64]) -> Datum {
        let mut numbers = numbers.iter().copied();
        let mut part = |extent: &Extent| {
            let table = Table::reals(numbers.by_ref().take(extent.words()));
            Constant { extent: extent.clone(), table }
        };
        Datum::of(&self.constants.get(&variable).cloned().unwrap_or_else(|| self.extents(variable).map(&mut part)))
    }

    /// The values of the `data` block.
    pub fn data(&self) -> Data {
        let variables = declarations(&self.program.data).map(Declared::variable);
        variables.fold(Data::new(), |data, id| data.with(&self.program[id].name, self.datum(id, &[])))
    }

    pub(super) fn extents(&self, variable: VariableId) -> Tree<Extent> {
        match self.constants.get(&variable) {
            Some(constant) => constant.map(|part| part.extent.clone()),
            None => self.storage[&variable].map(|part| part.extent.clone()),
        }
    }
}
