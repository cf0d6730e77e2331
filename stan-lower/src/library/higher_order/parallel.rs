//! The functions that Stan spreads over threads. Here they are inlined, so that passes see their loops.

use stanlift_ir::{Buffer, Real};

use crate::context::Domain;
use crate::library::{Call, Operand, Registry};
use crate::program::invoke;
use crate::value::{Form, Kind, Shape, Tensor, Val};

pub(super) fn register(registry: &mut Registry) {
    registry.define("reduce_sum", "", reduce_sum);
    registry.define("reduce_sum_static", "", reduce_sum);
    registry.define("map_rect", "", map_rect);
}

/// The sum over one slice, which is the whole array.
fn reduce_sum<'a>(call: &Call<'a>) -> Val<'a> {
    call.require("the grainsize", call.int(1), Domain::Positive);
    let size = call.args[0].value.leaves()[0].dims[0];
    let ends = [call.b.int(1), size].map(|end| Operand { value: end.into(), varies: false });
    let args = [&call.args[..1], &ends, &call.args[2..]].concat();
    let sum = || invoke(call.cx, call.functions[0], args).leaf().number().real();
    size.gt(0).branch(sum, || call.b.real(0.0)).into()
}

fn map_rect<'a>(call: &Call<'a>) -> Val<'a> {
    let jobs = call.tensor(1).dims[0];
    for (k, name) in [(2, "the size of the real data"), (3, "the size of the integer data")] {
        call.require_equal(("the number of jobs", jobs), (name, call.tensor(k).dims[0]));
    }
    let args = [0, 1, 2, 3].map(|k| call.tensor(k).reusable());
    let (results, filled) = (Buffer::<Real>::growable(call.b), call.b.cell(call.b.int(0)));
    // If every job gives the same known number of values, positions and the total are known too.
    let mut each = None;
    jobs.times(|job| {
        let operand = |k: usize| {
            let value = if k == 0 { args[k].clone() } else { args[k].element(&[job]) };
            Operand { value: value.into(), varies: call.args[k].varies }
        };
        let values = invoke(call.cx, call.functions[0], (0..4).map(operand).collect()).leaf().clone();
        each = values.dims[0].known();
        let start = each.map_or_else(|| filled.get(), |each| job * each);
        let end = start + values.dims[0];
        results.reserve(each.map_or(end, |each| jobs * each));
        values.for_each(|index| results.set(start + index[0], values.real(index)));
        filled.set(end);
    });
    let total = each.map_or_else(|| filled.get().max(0), |each| jobs * each);
    Tensor::in_buffer(Shape::new(call.b, Kind::Real, Form::Vector, &[total]), results.value()).into()
}
