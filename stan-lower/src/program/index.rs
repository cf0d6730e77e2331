//! Indexing, for reading and for writing.

use std::rc::Rc;

use stanlift_front::source::Span;
use stanlift_front::typed::{Expr, ExprKind, Index};
use stanlift_ir::Int;

use super::Frame;
use crate::context::Context;
use crate::value::{Dims, Form, Shape, Tensor, Val};

/// What is picked along one dimension.
#[derive(Clone)]
pub enum Pick<'a> {
    /// One position, from 0; the dimension goes.
    One(Int<'a>),
    /// `len` positions in a row, from `start`.
    Run { start: Int<'a>, len: Int<'a> },
    /// The positions that an array of Stan's indices names.
    Each(Tensor<'a>),
}

/// Checked picks along the first dimensions of a container.
#[derive(Clone, Default)]
pub struct Selection<'a>(Rc<Vec<Pick<'a>>>);

impl<'a> Selection<'a> {
    /// That of the element at `position`, counted from 0, of the first dimension.
    pub fn element(position: Int<'a>) -> Self {
        Self(Rc::new(vec![Pick::One(position)]))
    }

    /// How many dimensions it picks along.
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// This selection, which removes its dimensions, followed by `picks` along the next ones.
    pub fn then(&self, picks: Vec<Pick<'a>>) -> Self {
        Self(Rc::new(self.0.iter().cloned().chain(picks).collect()))
    }

    /// Whether it may pick an element twice.
    pub fn may_repeat(&self) -> bool {
        self.0.iter().any(|pick| matches!(pick, Pick::Each(_)))
    }

    /// The shape of what it picks from a container of shape `whole`.
    pub fn shape(&self, whole: &Shape<'a>) -> Shape<'a> {
        let sizes = self.0.iter().filter_map(|pick| match pick {
            Pick::One(_) => None,
            Pick::Run { len, .. } => Some(*len),
            Pick::Each(indices) => Some(indices.dims[0]),
        });
        let removes = |d| matches!(self.0.get(whole.array_dims().len() + d), Some(Pick::One(_)));
        let form = match (whole.form, removes(0), removes(1)) {
            (Form::Matrix, true, false) => Form::RowVector,
            (Form::Matrix, false, true) => Form::Vector,
            (_, true, _) => Form::Scalar,
            (form, ..) => form,
        };
        Shape { form, dims: sizes.chain(whole.dims[self.rank()..].iter().copied()).collect(), ..*whole }
    }

    /// The index in the container of the picked number at `index`.
    pub fn source(&self, index: &[Int<'a>]) -> Dims<'a> {
        let mut rest = index.iter().copied();
        let mut next = || rest.next().expect("an index has an int for each dimension");
        let picked = self.0.iter().map(|pick| match pick {
            Pick::One(position) => *position,
            Pick::Run { start, .. } => *start + next(),
            Pick::Each(indices) => indices.at(&[next()]).int() - 1,
        });
        let mut source: Dims = picked.collect();
        source.extend(rest);
        source
    }

    /// What it picks from `whole`.
    pub fn read(&self, whole: &Tensor<'a>) -> Tensor<'a> {
        let selection = self.clone();
        whole.selected(self.shape(whole), move |index| selection.source(index))
    }
}

impl<'a> Frame<'a> {
    pub(super) fn index(&self, container: &'a Expr, indices: &'a [Index], span: Span) -> Val<'a> {
        let mut root = container;
        while let ExprKind::Index(inner, _) | ExprKind::Field(inner, _) = &root.kind {
            root = inner;
        }
        let name = if let ExprKind::Variable(variable) = root.kind { &self.program()[variable].name } else { "" };
        let whole = self.evaluate(container);
        let cx = self.cx.about(name, span);
        let selection = Selection::default().then(self.picks(cx, indices, &whole.leaves()[0].dims));
        whole.map(|part| {
            if selection.may_repeat() {
                cx.require_room(&selection.shape(part));
            }
            selection.read(part)
        })
    }

    /// Evaluates `indices`, and checks them against dimensions of these `sizes`.
    pub(super) fn picks(&self, cx: Context<'a>, indices: &'a [Index], sizes: &[Int<'a>]) -> Vec<Pick<'a>> {
        let pick = |(index, &size): (&'a Index, &Int<'a>)| match index {
            Index::Single(index) => Pick::One(cx.checked_index(self.int(index), size)),
            Index::Multiple(indices) => {
                let indices = self.tensor(indices).reusable();
                indices.for_each(|k| _ = cx.checked_index(indices.at(k).int(), size));
                Pick::Each(indices)
            }
            Index::Range(lower, upper) => {
                let lower = lower.as_ref().map_or(cx.b.int(1), |lower| self.int(lower));
                let upper = upper.as_ref().map_or(size, |upper| self.int(upper));
                let text = "the range {}:{} is out of bounds; it must lie between 1 and {}";
                let fits = upper.lt(lower) | (lower.ge(1) & upper.le(size));
                cx.fail_unless(fits, text, &[lower.into(), upper.into(), size.into()]);
                Pick::Run { start: lower - 1, len: (upper - lower + 1).max(0) }
            }
        };
        indices.iter().zip(sizes).map(pick).collect()
    }
}
