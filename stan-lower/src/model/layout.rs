//! Where each number of a variable lies in an unconstrained point and in a row of output.

use std::fmt::Write;

use stanlift_front::types::Type;
use stanlift_ir::{Builder, Int};

use super::Extent;
use crate::data::count;
use crate::value::{Kind, Tree};

/// The sizes of a value, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The sizes of the array dimensions, then those of a vector or matrix. A scalar or a tuple has none.
    pub sizes: Vec<usize>,
    /// What lies at each index.
    pub element: Element,
}

/// What a value holds at each index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    /// An integer.
    Int,
    /// A real.
    Real,
    /// A complex number, which takes two columns.
    Complex,
    /// A tuple of these fields.
    Tuple(Vec<Layout>),
}

impl Layout {
    /// The layout of a value of type `ty`, whose `parts` have `outer` dimensions from arrays around it.
    pub(super) fn new(ty: &Type, parts: &Tree<Extent>, outer: usize) -> Self {
        let sizes = &parts.leaves()[0].sizes;
        if let (Type::Tuple(types), rank) = ty.unwrap_arrays() {
            let fields = types.iter().zip(parts.fields()).map(|(ty, field)| Self::new(ty, field, outer + rank));
            return Self { sizes: sizes[outer..outer + rank].to_vec(), element: Element::Tuple(fields.collect()) };
        }
        let element = match parts.leaf().kind {
            Kind::Int => Element::Int,
            Kind::Real => Element::Real,
            Kind::Complex => Element::Complex,
        };
        Self { sizes: sizes[outer..].to_vec(), element }
    }

    /// Adds the names of the columns of a value called `name`, first index fastest.
    pub fn name_columns(&self, name: &str, columns: &mut Vec<String>) {
        for mut position in 0..if self.is_empty() { 0 } else { count(&self.sizes) } {
            let mut name = name.to_owned();
            for size in &self.sizes {
                write!(name, ".{}", position % size + 1).expect("a string takes any text");
                position /= size;
            }
            match &self.element {
                Element::Int | Element::Real => columns.push(name),
                Element::Complex => columns.extend([format!("{name}.real"), format!("{name}.imag")]),
                Element::Tuple(fields) => {
                    (1..).zip(fields).for_each(|(slot, field)| field.name_columns(&format!("{name}:{slot}"), columns));
                }
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.sizes.contains(&0) || matches!(&self.element, Element::Tuple(fields) if fields.iter().all(Self::is_empty))
    }

    /// Lays the value out from `offset` on, and gives the placement of each part that is no tuple, and where the value
    /// ends. `cells` says, for each such part in turn, how many of its last dimensions make one cell, and how many reals
    /// that takes.
    pub(super) fn place(
        &self,
        order: Order,
        offset: usize,
        cells: &mut dyn Iterator<Item = (usize, usize)>,
    ) -> (Vec<Placement>, usize) {
        let (mut placements, mut end, mut sizes) = (Vec::new(), offset, &self.sizes[..]);
        if let Element::Tuple(fields) = &self.element {
            for field in fields {
                let (inner, field_end) = field.place(order, end, cells);
                placements.extend(inner);
                end = field_end;
            }
        } else {
            let (rank, width) = cells.next().expect("each part has a cell");
            placements.push(Placement { offset, strides: Vec::new() });
            (sizes, end) = (&sizes[..sizes.len() - rank], offset.saturating_add(width));
        }
        let span = |sizes| count(sizes).saturating_mul(end - offset);
        let strides = (0..sizes.len()).map(|d| match (order, &self.element) {
            (Order::FirstIndexFastest, _) | (_, Element::Tuple(_)) => span(&sizes[..d]),
            (Order::LastIndexFastest, _) => span(&sizes[d + 1..]),
        });
        placements.iter_mut().for_each(|placement| _ = placement.strides.splice(..0, strides.clone()));
        (placements, offset.saturating_add(span(sizes)))
    }
}

/// The order of an array's elements. Either way, the fields of one tuple lie together.
#[derive(Clone, Copy)]
pub enum Order {
    /// That of output columns.
    FirstIndexFastest,
    /// That of unconstrained parameters, except that an array of tuples always goes first index fastest.
    LastIndexFastest,
}

/// Where the cells of one part of a variable lie among all the reals.
#[derive(Clone, Debug)]
pub struct Placement {
    offset: usize,
    strides: Vec<usize>,
}

impl Placement {
    /// The position of the first real of the cell at `index`.
    pub fn position<'a>(&self, b: &'a Builder, index: &[Int<'a>]) -> Int<'a> {
        let steps = index.iter().zip(&self.strides).map(|(&i, &stride)| i * stride as i64);
        steps.fold(b.int(self.offset as i64), |position, step| position + step)
    }
}
