//! The `data` qualifier: which arguments carry it, and which expressions satisfy it.

use super::Checker;
use crate::{
    error::Error,
    typed::{Block, Callee, Expr, ExprKind, FunctionId, Origin},
    types::Type,
};

/// Whether the argument at `index`, of `count` in all, of a first-order library function must be data.
fn library_needs_data(name: &str, index: usize, count: usize) -> bool {
    match name {
        "hmm_hidden_state_prob" | "quantile" | "to_int" => true,
        "linspaced_array" | "linspaced_row_vector" | "linspaced_vector" => true,
        // These end in an optional precision.
        "wiener_lpdf" => matches!((index, count), (6, 7) | (8, 9)),
        "wiener_lcdf_unnorm" | "wiener_lccdf_unnorm" => matches!((index, count), (5, 6) | (8, 9)),
        _ => false,
    }
}

impl Checker<'_> {
    pub(super) fn needs_data(&self, function: FunctionId, index: usize) -> bool {
        self.program[self.program[function].arguments[index]].origin == Origin::Argument { data_only: true }
    }

    pub(super) fn check_data_arguments(&self, callee: &Callee, arguments: &[Expr]) -> Result<(), Error> {
        arguments.iter().enumerate().try_for_each(|(index, argument)| {
            let (name, needs_data) = match callee {
                Callee::Library(name) => (name, library_needs_data(name, index, arguments.len())),
                Callee::User(id) => (&self.program[*id].name, self.needs_data(*id, index)),
            };
            if needs_data { self.require_data(name, index, argument) } else { Ok(()) }
        })
    }

    /// Refuses the argument at `index` of the function `name` unless it is data.
    pub(super) fn require_data(&self, name: &str, index: usize, argument: &Expr) -> Result<(), Error> {
        if self.is_data(argument) {
            return Ok(());
        }
        Err(Error::NotData { name: name.to_owned(), position: index + 1 })
    }

    /// Stan decides this from declarations, not from the flow of values.
    fn is_data(&self, value: &Expr) -> bool {
        match &value.kind {
            _ if self.place.block == Block::GeneratedQuantities => true,
            ExprKind::Target => false,
            ExprKind::Variable(id) => {
                value.ty.is_discrete()
                    || matches!(self.place.block, Block::Data | Block::TransformedData)
                    || matches!(
                        self.program[*id].origin,
                        Origin::Global(Block::Data | Block::TransformedData) | Origin::Argument { data_only: true }
                    )
            }
            ExprKind::Call(call) if value.ty.is_discrete() && !call.callee.is_operator() => true,
            ExprKind::Field(tuple, position) => self.is_field_data(tuple, *position),
            _ => value.operands().into_iter().all(|operand| self.is_data(operand)),
        }
    }

    pub(super) fn is_field_data(&self, tuple: &Expr, position: usize) -> bool {
        match (&tuple.kind, &tuple.ty) {
            (ExprKind::Tuple(fields), _) => self.is_data(&fields[position]),
            (_, Type::Tuple(fields)) if fields[position].is_discrete() => true,
            _ => self.is_data(tuple),
        }
    }
}
