//! Sorting and ranking.

use smallvec::smallvec;
use stanlift_kernels::linalg::SORT_ORDER;

use crate::context::{Context, Domain};
use crate::library::Registry;
use crate::library::algebra::require_each;
use crate::library::operators::less;
use crate::value::{Form, Kind, Shape, Tensor};

const SORTABLE: &str = "vector | row_vector | array[] (int | real)";

pub(super) fn register(registry: &mut Registry) {
    for (direction, descending) in [("asc", false), ("desc", true)] {
        registry.define(format!("sort_{direction}"), format!("(T) => T for T in {SORTABLE}"), move |call| {
            sorted(call.cx, call.tensor(0), descending).into()
        });
        registry.define(format!("sort_indices_{direction}"), format!("({SORTABLE}) => array[] int"), move |call| {
            order(call.cx, call.tensor(0), descending).map(Kind::Int, |position| position.int() + 1).into()
        });
    }
    registry.define("rank", format!("({SORTABLE}, int) => int"), |call| {
        let x = call.tensor(0).reusable();
        let ranked = x.at(&[call.checked_index(call.int(1), x.dims[0])]);
        x.map(Kind::Int, move |other| less(other, ranked)).sum().into()
    });
}

/// A sequence in order. It rejects NaN.
pub fn sorted<'a>(cx: Context<'a>, x: &Tensor<'a>, descending: bool) -> Tensor<'a> {
    let x = x.reusable();
    require_each(cx, "an element", &x, Domain::NotNan);
    let order = order(cx, &x, descending);
    x.rearranged(x.shape(), move |index| smallvec![order.at(index).int()])
}

/// The positions, from 0, at which `x` is in order.
fn order<'a>(cx: Context<'a>, x: &Tensor<'a>, descending: bool) -> Tensor<'a> {
    let keys = x.map(Kind::Real, |x| x.real().detach()).buffer();
    let positions = Tensor::allocate(x.with_kind(Kind::Real));
    cx.kernel(&SORT_ORDER, &[x.dims[0], cx.b.int(descending.into())], &[keys], &[positions.buffer()]);
    Tensor::view(Shape::new(cx.b, Kind::Int, Form::Scalar, &x.dims), move |index| positions.real(index).to_int())
}
