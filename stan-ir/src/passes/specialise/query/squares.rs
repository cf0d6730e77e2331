//! Collapses a sum of squares of linear forms: `‖X u‖²` is `‖R u‖²`, where `R` is the triangular factor of `X`.
//!
//! A Gram matrix would square the condition number. Even `R` loses digits where the terms of a form nearly cancel, so
//! there the unknowns are measured from their least-squares values, which leaves nothing to cancel.

use super::Planner;
use super::sum::{Demand, Goal, Piece};
use super::triangle::Triangle;
use crate::passes::specialise::term::{Addend, Data, Rows, Splitting, Term, Total};
use crate::{Finding, Op};

const MAX_WIDTH: usize = 300;
/// The most that rows × width² may be.
const MAX_WORK: usize = u32::MAX as usize;
/// A factor up to this wide becomes straight-line code, which skips its zeros.
const MAX_UNROLLED_WIDTH: usize = 12;
/// Data whose greatest size is outside this range could overflow or underflow when squared.
const SAFE_SIZES: std::ops::Range<f64> = 1e-50..1e50;
/// Terms that are this many times the residual call for centring.
const MAX_CANCELLATION: f64 = 1e3;
/// The most that a term may be at its centre, as a multiple of the outcome. A prior can keep the unknowns far from a
/// greater centre, and measuring from it would then lose the digits that centring is meant to keep.
const MAX_CENTRE: f64 = 1e2;

/// `outer × (inner × scale × form)²`
struct Square {
    form: Term,
    /// Data.
    scale: Term,
    inner: Term,
    outer: Term,
}

/// A linear form: for each column, `scale × weights × unknown`. The unknown of the last is 1.
struct Design {
    columns: Vec<(f64, Data)>,
    unknowns: Vec<Term>,
    /// How many of the first columns have unknowns that differ between groups.
    locals: usize,
    /// What each row is multiplied by.
    scales: Data,
    groups: Vec<Vec<usize>>,
}

impl Planner<'_> {
    /// Fewer squares with the sum of this piece, if it is a sum of squares and there is a saving.
    pub(super) fn collapse_squares(&mut self, piece: Piece) -> Option<Vec<Demand>> {
        let Piece { goal, rows, addend, origin } = piece;
        let Square { form, scale, inner, outer } = (goal == Goal::Sum).then(|| self.as_square(addend))??;
        let (design, representatives) = self.design(form, scale, [inner, outer], rows)?;
        let (triangle, centres) = design.factorise(rows);
        let Triangle { width, locals, .. } = triangle;
        let (groups, one) = (design.groups.len(), self.terms.constant(1.0));
        self.b.remark(Finding::Collapsed { rows, squares: groups * locals + width - locals });

        let [inner, outer] = [inner, outer].map(|term| self.terms.select(term, representatives));
        let mut unknowns: Vec<Term> =
            design.unknowns.iter().map(|&it| self.terms.select(it, representatives)).collect();
        for (column, unknown) in unknowns[..width - 1].iter_mut().enumerate().filter(|_| !centres.is_empty()) {
            let centre = self.terms.reals(centres.iter().map(|of_group| of_group[column]));
            *unknown = self.terms.op(Op::Sub, &[*unknown, centre]);
        }
        // Each list of rows is one loop.
        let mut lists: Vec<Vec<&[f64]>> = Vec::new();
        lists.extend((0..locals).map(|column| (0..groups).map(|group| triangle.row(group, column)).collect()));
        let shared = (locals..width).map(|column| triangle.row(0, column));
        match width - locals {
            ..=MAX_UNROLLED_WIDTH => lists.extend(shared.map(|row| vec![row])),
            _ => lists.push(shared.collect()),
        }
        let (mut squares, mut scalars) = (Vec::new(), Vec::new());
        for rows in lists {
            let form = self.linear_form(&rows, &unknowns);
            if rows.len() == 1 {
                scalars.push(self.terms.mul(form, form));
            } else {
                let root = self.terms.mul(form, inner);
                squares.push((rows.len(), self.terms.mul(root, root)));
            }
        }
        if !scalars.is_empty() {
            // The scale is applied last, so that the sum need not wait for it.
            let sum = self.terms.sum(scalars);
            squares.push((1, [inner; 2].into_iter().fold(sum, |sum, factor| self.terms.mul(sum, factor))));
        }
        let demands = squares.into_iter().map(|(rows, square)| {
            let atom = self.terms.mul(square, outer);
            Demand { goal, rows, term: self.terms.product(Addend { weight: one, atom, ..addend }), origin }
        });
        Some(demands.collect())
    }

    fn linear_form(&mut self, rows: &[&[f64]], unknowns: &[Term]) -> Term {
        let used = unknowns.iter().enumerate().rev().filter(|&(column, _)| rows.iter().any(|row| row[column] != 0.0));
        let products = used.map(|(column, &unknown)| {
            let entries = self.terms.reals(rows.iter().map(|row| row[column]));
            self.terms.mul(unknown, entries)
        });
        let products: Vec<Term> = products.collect();
        self.terms.sum(products)
    }

    fn as_square(&mut self, addend: Addend) -> Option<Square> {
        let (mut single, mut paired) = (Vec::new(), Vec::new());
        let mut factors = vec![(addend.atom, 0)];
        while let Some((factor, depth)) = factors.pop() {
            let operands = match self.terms.operands_of(Op::Div, factor) {
                Some([a, b]) if self.terms.as_real(a) != Some(1.0) => Some([a, self.terms.reciprocal(b)]),
                _ => self.terms.operands_of(Op::Mul, factor),
            };
            match (operands, single.iter().position(|&earlier| earlier == factor)) {
                (Some(operands), _) if depth < 4 => factors.extend(operands.map(|operand| (operand, depth + 1))),
                (_, Some(position)) => paired.push(single.swap_remove(position)),
                _ => single.push(factor),
            }
        }
        paired.sort_by_cached_key(|&term| if self.terms.is_data(term) { 0 } else { self.terms.key(term).count });
        let form = paired.pop().filter(|&form| !self.terms.is_data(form) && !self.terms.is_uniform(form))?;
        let one = self.terms.constant(1.0);
        let mut products = |factors: Vec<Term>, data| {
            factors.into_iter().fold((data, one), |(data, rest), factor| match self.terms.is_data(factor) {
                true => (self.terms.mul(data, factor), rest),
                false => (data, self.terms.mul(rest, factor)),
            })
        };
        let ((scale, inner), (weight, outer)) = (products(paired, one), products(single, addend.weight));
        // Weights of one sign go inside the square. With both signs there are NaNs, which decline the collapse.
        let weights = self.terms.numbers(weight);
        let is_negative = (0..weights.rows().unwrap_or(1)).any(|row| weights.real(row) < 0.0);
        let sign = self.terms.constant(if is_negative { -1.0 } else { 1.0 });
        let size = self.terms.mul(weight, sign);
        let root = self.terms.op(Op::Sqrt, &[size]);
        Some(Square { form, scale: self.terms.mul(scale, root), inner, outer: self.terms.mul(outer, sign) })
    }

    /// The matrix of `form` and a row from each of its groups, if a collapse is safe and pays.
    fn design(&mut self, form: Term, scale: Term, factors: [Term; 2], rows: usize) -> Option<(Design, Rows)> {
        let (one, zero) = (self.terms.constant(1.0), self.terms.constant(0.0));
        let mut addends = self.terms.expand(form, Splitting::Full);
        addends.push(Addend { scale: 1.0, weight: zero, factor: one, atom: one });
        let mut addends = self.terms.collect(addends);
        addends.sort_by_key(|addend| (addend.atom == one, addend.factor == one));
        let unknowns: Vec<Term> = addends.iter().map(|addend| self.terms.mul(addend.atom, addend.factor)).collect();
        let varying = [&unknowns[..], &factors].concat();
        let (key, width) = (self.terms.joint_key(&varying), addends.len());
        // Groups that have a factor of their own can share no row.
        let is_pooled = factors.iter().all(|&factor| self.terms.is_uniform(factor));
        let locals = if is_pooled { addends.iter().filter(|addend| addend.atom != one).count() } else { width };
        let entries = key.count * locals * (2 * width + 1 - locals) / 2 + (width - locals).pow(2);
        let is_small = width <= MAX_WIDTH && rows.checked_mul(width * width).is_some_and(|work| work <= MAX_WORK);
        if !is_small || entries * 3 > rows * width * 2 {
            return None;
        }
        let columns: Vec<_> = addends.iter().map(|addend| (addend.scale, self.terms.numbers(addend.weight))).collect();
        let scales = self.terms.numbers(scale);
        let mut sizes = columns.iter().map(|(scale, data)| scale.abs() * data.magnitude()).chain([scales.magnitude()]);
        if !sizes.all(|size| size == 0.0 || SAFE_SIZES.contains(&size)) {
            return None;
        }
        let (representatives, membership) = self.terms.representatives(key, rows, &varying);
        let (membership, mut groups) = (self.terms.numbers(membership.numbers), vec![Vec::new(); key.count]);
        (0..rows).for_each(|row| groups[membership.index(row)].push(row));
        Some((Design { columns, unknowns, locals, scales, groups }, representatives))
    }
}

impl Design {
    /// The factor, and for each group the centres from which it measures the unknowns, unless they are all 0.
    fn factorise(&self, rows: usize) -> (Triangle, Vec<Vec<f64>>) {
        let plain = self.triangle(&self.columns[self.columns.len() - 1]);
        let residual = (plain.least_squares() / rows as f64).sqrt();
        let sizes: Vec<f64> = self.columns.iter().map(|(scale, data)| self.mean_size(*scale, data, rows)).collect();
        let outcome = sizes[sizes.len() - 1];
        let centres = plain.solve(&sizes.iter().map(|size| MAX_CENTRE * outcome / size).collect::<Vec<_>>());
        let mut terms = centres.iter().flat_map(|of_group| of_group.iter().zip(&sizes));
        if terms.all(|(centre, size)| centre.abs() * size <= MAX_CANCELLATION * residual) {
            return (plain, Vec::new());
        }
        let mut residuals = vec![0.0; rows];
        for (members, centres) in self.groups.iter().zip(&centres) {
            for &row in members {
                let mut total = Total::default();
                let terms = self.columns.iter().zip(centres);
                terms.for_each(|((scale, data), &centre)| total.add_product(scale * data.real(row), centre));
                residuals[row] = total.value();
            }
        }
        (self.triangle(&(1.0, Data::reals(residuals))), centres)
    }

    /// The root of the mean square of a column.
    fn mean_size(&self, scale: f64, data: &Data, rows: usize) -> f64 {
        let squares = (0..rows).map(|row| (data.real(row) * self.scales.real(row)).powi(2));
        scale.abs() * (squares.sum::<f64>() / rows as f64).sqrt()
    }

    fn triangle(&self, last: &(f64, Data)) -> Triangle {
        let width = self.columns.len();
        Triangle::new(width, self.locals, &self.groups, |column, rows, entries| {
            let (scale, data) = if column + 1 == width { last } else { &self.columns[column] };
            entries
                .iter_mut()
                .zip(rows)
                .for_each(|(entry, &row)| *entry = scale * data.real(row) * self.scales.real(row));
        })
    }
}
