//! Consecutive parts of a container.

use smallvec::smallvec;
use stanlift_ir::Int;

use super::{REAL_OR_COMPLEX_VECTOR, real_and_complex};
use crate::context::Context;
use crate::library::{Call, Registry};
use crate::value::{Dims, Form, Shape, Val};

/// A first position, counted from 0, and a length.
type Window<'a> = (Int<'a>, Int<'a>);

pub(super) fn register(registry: &mut Registry) {
    let signatures = |rest, rank| format!("(T{rest}) => T for T in {REAL_OR_COMPLEX_VECTOR} | array[1..{rank}] any");
    registry.define("head", signatures(", int", 3), |call| windowed(call, &[(call.b.int(0), end_length(call))]));
    registry.define("tail", signatures(", int", 3), |call| {
        let length = end_length(call);
        windowed(call, &[(call.tensor(0).dims[0] - length, length)])
    });
    registry.define("segment", signatures(", int, int", 3), |call| {
        let (size, first, length) = (call.tensor(0).dims[0], call.int(1), call.int(2));
        let inside = first.ge(1) & first.le(size) & length.ge(0) & (first + length - 1).le(size);
        let text = "{} elements from position {} do not lie within the {} that there are";
        call.reject_unless(inside, text, &[length.into(), first.into(), size.into()]);
        windowed(call, &[(first - 1, length.max(0))])
    });
    registry.define("reverse", signatures("", 7), |call| {
        let x = call.tensor(0);
        let last = x.dims[0] - 1;
        x.rearranged(x.shape(), move |index| [last - index[0]].iter().chain(&index[1..]).copied().collect()).into()
    });
    registry.define("block", real_and_complex("(#matrix, int, int, int, int) => #matrix"), |call| {
        let x = call.tensor(0);
        windowed(call, &[0, 1].map(|d| window(call.cx, call.int(1 + d), call.int(3 + d), x.dims[d])))
    });
    for (name, result, along) in [("col", "vector", 0), ("row", "row_vector", 1)] {
        registry.define(name, real_and_complex(&format!("(#matrix, int) => #{result}")), move |call| {
            line(call, along, call.int(1), (call.b.int(0), call.tensor(0).dims[along]))
        });
        let signatures = real_and_complex(&format!("(#matrix, int, int, int) => #{result}"));
        registry.define(format!("sub_{name}"), signatures, move |call| {
            let part = window(call.cx, call.int(1 + along), call.int(3), call.tensor(0).dims[along]);
            line(call, along, call.int(2 - along), part)
        });
    }
}

/// The length of a head or a tail.
fn end_length<'a>(call: &Call<'a>) -> Int<'a> {
    let (length, size) = (call.int(1), call.tensor(0).dims[0]);
    let text = "the length is {}, but must be between 0 and the size, {}";
    call.fail_unless(length.ge(0) & length.le(size), text, &[length.into(), size.into()]);
    length.max(0)
}

/// `length` positions from Stan's index `first`, checked to lie in a dimension of `size`.
fn window<'a>(cx: Context<'a>, first: Int<'a>, length: Int<'a>, size: Int<'a>) -> Window<'a> {
    let (start, length) = (cx.checked_index(first, size), cx.checked_size("the length", length));
    let text = "the last index, {}, is out of range; it must be at most {}";
    cx.fail_unless((start + length).le(size), text, &[(start + length).into(), size.into()]);
    (start, length)
}

/// The part of the argument inside a window on each of its first dimensions.
fn windowed<'a>(call: &Call<'a>, windows: &[Window<'a>]) -> Val<'a> {
    let x = call.tensor(0);
    let mut shape = x.shape();
    let mut starts: Dims = smallvec![x.builder.int(0); x.dims.len()];
    for (d, &window) in windows.iter().enumerate() {
        (starts[d], shape.dims[d]) = window;
    }
    x.selected(shape, move |index| index.iter().zip(&starts).map(|(&i, &start)| i + start).collect()).into()
}

/// Part of the column (`along` 0) or row (1) of the argument that has Stan's index `which`.
fn line<'a>(call: &Call<'a>, along: usize, which: Int<'a>, (start, length): Window<'a>) -> Val<'a> {
    let x = call.tensor(0);
    let fixed = call.checked_index(which, x.dims[1 - along]);
    let shape = Shape::new(call.b, x.kind, [Form::Vector, Form::RowVector][along], &[length]);
    let place = move |index: &[Int<'a>]| {
        let mut place: Dims = smallvec![fixed; 2];
        place[along] = start + index[0];
        place
    };
    x.selected(shape, place).into()
}
