//! The hypergeometric functions.

use stanlift_ir::Real;
use stanlift_kernels::special::HYPERGEOMETRIC_PFQ;

use crate::context::{Context, Domain};
use crate::library::algebra::require_each;
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor, Val};

const GENERAL: &str = "(vector | row_vector | array[] real, vector | row_vector | array[] real, real) => real";

pub(super) fn register(registry: &mut Registry) {
    registry.define("hypergeometric_1F0", "(real, real) => real", |call| {
        let (a, z) = (call.real(0), call.real(1));
        call.reject_unless(z.abs().lt(1.0), "z is {}, but must be strictly between -1 and 1", &[z.into()]);
        (1.0 - z).pow(-a).into()
    });
    registry.define("hypergeometric_2F1", "(real, real, real, real) => real", |call| {
        let upper = Tensor::allocate(Shape::new(call.b, Kind::Real, Form::Vector, &[call.b.int(2)]));
        (0..2).for_each(|k| upper.set(&[call.b.int(k as i64)], call.real(k)));
        evaluate(call.cx, &upper, call.tensor(2), call.real(3)).into()
    });
    registry.define("hypergeometric_3F2", GENERAL, |call| {
        for (k, name, wanted) in [(0, "upper", 3), (1, "lower", 2)] {
            let size = call.tensor(k).dims[0];
            let text = format_args!("there are {{}} {name} parameters, but there must be {wanted}");
            call.fail_unless(size.eq(wanted), text, &[size.into()]);
        }
        series(call)
    });
    registry.define("hypergeometric_pFq", GENERAL, series);
}

/// The function where its series converges.
fn series<'a>(call: &Call<'a>) -> Val<'a> {
    let (upper, lower, z) = (call.tensor(0), call.tensor(1), call.real(2));
    let (p, q) = (upper.dims[0], lower.dims[0]);
    let converges = p.le(q) | z.eq(0.0) | (p.eq(q + 1) & z.abs().le(1.0));
    let text = "the series with {} upper and {} lower parameters does not converge at z = {}";
    call.reject_unless(converges, text, &[p.into(), q.into(), z.into()]);
    evaluate(call.cx, upper, lower, z).into()
}

fn evaluate<'a>(cx: Context<'a>, upper: &Tensor<'a>, lower: &Tensor<'a>, z: Real<'a>) -> Real<'a> {
    let inputs = [("an upper parameter", upper), ("a lower parameter", lower), ("z", &z.into())].map(|(name, x)| {
        let x = x.stored();
        require_each(cx, name, &x, Domain::Finite);
        x.buffer()
    });
    let result = Tensor::allocate(Shape::new(cx.b, Kind::Real, Form::Scalar, &[]));
    cx.kernel(&HYPERGEOMETRIC_PFQ, &[], &inputs, &[result.buffer()]);
    result.number().real()
}
