//! Declarations, with their sizes and constraints.

use super::{
    Checker,
    expression::{coerce, promote},
};
use crate::{
    error::{Error, Result, Role},
    source::Span,
    syntax::ast::ExprId,
    typed::{Block, Constraint, Declaration, Expr, LValue, Origin, SizedType, Statement, StatementKind},
    types::Type,
};

/// The declaration that a type belongs to.
#[derive(Clone, Copy)]
struct Site<'a> {
    is_global: bool,
    span: Span,
    /// The type of the whole variable, or of the innermost tuple field.
    whole: &'a Type,
    /// Whether the variable is one `int`, in no array or tuple.
    is_int: bool,
}

impl Checker<'_> {
    /// Appends one declaration for each of `names` to `output`.
    pub(super) fn declarations(
        &mut self,
        ty: &SizedType<ExprId>,
        names: &[(Span, Option<ExprId>)],
        is_global: bool,
        span: Span,
        output: &mut Vec<Statement>,
    ) -> Result<()> {
        let (block, whole) = (self.place.block, ty.unsized_type());
        let origin = if is_global { Origin::Global(block) } else { Origin::Local(block) };
        for &(name, value) in names {
            let ty = self.sized_type(ty, Site { is_global, span, whole: &whole, is_int: whole == Type::Int })?;
            if matches!(origin, Origin::Global(Block::Parameters | Block::TransformedParameters))
                && whole.contains(&Type::Int)
            {
                return Err(Error::DiscreteParameter { block, name: self.text(name).to_owned(), ty: whole }.at(span));
            }
            let variable = self.declare(name, whole.clone(), origin)?;
            self.place.initialising = Some(variable);
            let mut value = value.map(|id| coerce(self.expression(id)?, &whole, || Role::Assigned)).transpose()?;
            // A value that reads its own variable becomes an assignment, so that nothing is read before it exists.
            let reads_itself = self.place.initialising.take().is_none();
            let deferred = value.take_if(|_| reads_itself);
            output
                .push(Statement { kind: StatementKind::Declare(Box::new(Declaration { variable, ty, value })), span });
            if let Some(value) = deferred {
                self.program.variables[variable.index()].assigned = true;
                let target = LValue { variable, path: Vec::new(), ty: whole.clone(), span: name };
                output.push(Statement { kind: StatementKind::Assign { target, value }, span });
            }
        }
        Ok(())
    }

    fn sized_type(&mut self, ty: &SizedType<ExprId>, site: Site) -> Result<SizedType> {
        self.count_nodes(1, site.span)?;
        match ty {
            SizedType::Array(size, element) => {
                Ok(SizedType::Array(self.size(*size, site)?, Box::new(self.sized_type(element, site)?)))
            }
            SizedType::Tuple(fields) => {
                let Type::Tuple(types) = site.whole.unwrap_arrays().0 else { unreachable!("it came from this type") };
                let fields = fields.iter().zip(types.iter());
                let fields = fields.map(|(field, whole)| self.sized_type(field, Site { whole, ..site }));
                fields.collect::<Result<_>>().map(SizedType::Tuple)
            }
            _ => self.element_type(ty, site),
        }
    }

    /// Apart from [`Self::sized_type`], to keep the frames of its recursion small.
    fn element_type(&mut self, ty: &SizedType<ExprId>, site: Site) -> Result<SizedType> {
        use SizedType::*;
        Ok(match ty {
            Int(constraint) => Int(self.constraint(constraint, site)?),
            Real(constraint) => Real(self.constraint(constraint, site)?),
            Complex => Complex,
            Vector(constraint, size) => Vector(self.constraint(constraint, site)?, self.size(*size, site)?),
            RowVector(constraint, size) => RowVector(self.constraint(constraint, site)?, self.size(*size, site)?),
            Matrix(constraint, rows, columns) => {
                Matrix(self.constraint(constraint, site)?, self.size(*rows, site)?, self.size(*columns, site)?)
            }
            ComplexVector(size) => ComplexVector(self.size(*size, site)?),
            ComplexRowVector(size) => ComplexRowVector(self.size(*size, site)?),
            ComplexMatrix(rows, columns) => ComplexMatrix(self.size(*rows, site)?, self.size(*columns, site)?),
            Array(..) | Tuple(_) => self.sized_type(ty, site)?,
        })
    }

    fn size(&mut self, id: ExprId, site: Site) -> Result<Expr> {
        self.place.in_global_size = site.is_global;
        let size = self.integer(id, Role::Size);
        self.place.in_global_size = false;
        size
    }

    fn constraint(&mut self, constraint: &Constraint<ExprId>, site: Site) -> Result<Constraint> {
        let mut bound = |id: Option<ExprId>| id.map(|id| self.bound(id, site)).transpose();
        Ok(match *constraint {
            Constraint::None => Constraint::None,
            _ if !site.is_global => return Err(Error::ConstrainedLocal.at(site.span)),
            Constraint::Bounds { lower, upper } => Constraint::Bounds { lower: bound(lower)?, upper: bound(upper)? },
            Constraint::Affine { offset, multiplier } => {
                Constraint::Affine { offset: bound(offset)?, multiplier: bound(multiplier)? }
            }
            Constraint::Structured(structure) => Constraint::Structured(structure),
        })
    }

    fn bound(&mut self, id: ExprId, Site { whole, is_int, .. }: Site) -> Result<Expr> {
        let (value, scalar) = (self.expression(id)?, whole.scalar());
        // Stan lets a real number bound the integers in an array or a tuple, but not a lone `int`.
        if value.ty == *whole || (value.ty == Type::Real && !is_int) {
            Ok(value)
        } else if value.ty.promotion_cost(&scalar).is_some() {
            Ok(promote(value, &scalar))
        } else {
            Err(Error::BoundType { variable: whole.clone(), found: value.ty }.at(value.span))
        }
    }
}
