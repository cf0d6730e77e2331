//! Containers made from a size and a rule.

use stanlift_ir::{Int, Real};

use super::{real_and_complex, requested_size};
use crate::context::Domain;
use crate::library::operators::less;
use crate::library::{Call, Registry};
use crate::value::{Dims, Form, Kind, Number, Shape, Tensor, Val};

/// The suffix of a function's name, the type that it returns, and that type's parts.
const SEQUENCES: [(&str, &str, Kind, Form); 4] = [
    ("array", "array[] real", Kind::Real, Form::Scalar),
    ("int_array", "array[] int", Kind::Int, Form::Scalar),
    ("vector", "vector", Kind::Real, Form::Vector),
    ("row_vector", "row_vector", Kind::Real, Form::RowVector),
];

pub(super) fn register(registry: &mut Registry) {
    for (suffix, ty, kind, form) in SEQUENCES {
        for (prefix, fill) in [("zeros", 0), ("ones", 1)] {
            registry.define(format!("{prefix}_{suffix}"), format!("(int) => {ty}"), move |call| {
                Tensor::uniform(sequence(call, kind, form), call.b.int(fill)).into()
            });
        }
        registry.define(format!("one_hot_{suffix}"), format!("(int, int) => {ty}"), move |call| {
            let (size, hot) = (call.int(0), call.int(1));
            let text = "the position is {}, but must be between 1 and the size, {}";
            call.reject_unless(hot.ge(1) & hot.le(size), text, &[hot.into(), size.into()]);
            Tensor::view(sequence(call, kind, form), move |index| index[0].eq(hot - 1)).into()
        });
        let end = if kind == Kind::Int { "int" } else { "real" };
        registry.define(format!("linspaced_{suffix}"), format!("(int, {end}, {end}) => {ty}"), move |call| {
            evenly_spaced(call, sequence(call, kind, form))
        });
    }
    registry.define("uniform_simplex", "(int) => vector", |call| {
        call.require("the size", call.int(0), Domain::Positive);
        Tensor::uniform(sequence(call, Kind::Real, Form::Vector), 1.0 / call.real(0)).into()
    });
    register_repetitions(registry);
}

fn register_repetitions(registry: &mut Registry) {
    for (name, form) in [("vector", Form::Vector), ("row_vector", Form::RowVector)] {
        registry.define(format!("rep_{name}"), real_and_complex(&format!("(#real, int) => #{name}")), move |call| {
            let x = call.tensor(0);
            Tensor::uniform(Shape::new(call.b, x.kind, form, &repetitions(call)), x.number()).into()
        });
    }
    let signatures = real_and_complex("(#real, int, int) => #matrix; (#vector | #row_vector, int) => #matrix");
    registry.define("rep_matrix", signatures, |call| {
        let (x, mut dims) = (call.tensor(0), repetitions(call));
        let kept = usize::from(x.form == Form::RowVector);
        dims.insert_many(kept, x.dims.iter().copied());
        x.selected(Shape::new(call.b, x.kind, Form::Matrix, &dims), move |index| index[kept..=kept].into()).into()
    });
    let signatures = "(T, int) => array[] T for T in array[0..2] any;
        (T, int, int) => array[,] T for T in array[0..2] any; (T, int, int, int) => array[,,] T for T in array[0..2] any";
    registry.define("rep_array", signatures, |call| {
        let (x, sizes) = (call.tensor(0), repetitions(call));
        let rank = sizes.len();
        x.selected(x.in_array(&sizes), move |index| index[rank..].into()).into()
    });
}

/// The shape whose size is the first argument.
fn sequence<'a>(call: &Call<'a>, kind: Kind, form: Form) -> Shape<'a> {
    Shape::new(call.b, kind, form, &[requested_size(call.cx, call.int(0))])
}

/// The sizes that follow the first argument.
fn repetitions<'a>(call: &Call<'a>) -> Dims<'a> {
    (1..call.args.len()).map(|k| requested_size(call.cx, call.int(k))).collect()
}

/// Numbers from a low end to a high one. If there is only one, it is the high end.
fn evenly_spaced<'a>(call: &Call<'a>, shape: Shape<'a>) -> Val<'a> {
    let (size, low, high) = (shape.dims[0], call.tensor(1).number(), call.tensor(2).number());
    call.require("the low end", low, Domain::Finite);
    call.require("the high end", high, Domain::Finite);
    call.reject_unless(!less(high, low), "the high end, {}, is below the low end, {}", &[high, low]);
    let step = (high - low) / Number::Int((size - 1).max(1));
    if shape.kind == Kind::Real {
        let element = move |i: Int<'a>| i.eq(size - 1).select::<Real>(high.real(), low.real() + step.real() * i);
        return Tensor::view(shape, move |index| element(index[0])).into();
    }
    // Ints are a whole step apart, and may stop short of the high end. If there are too few, each is repeated.
    let (low, high) = (size.eq(1).select::<Int>(high.int(), low.int()), high.int());
    let available = (high - low + 1).max(1);
    let repeats = ((size + available - 1) / available).max(1);
    Tensor::view(shape, move |index| low + index[0] / repeats * step.int().max(1)).into()
}
