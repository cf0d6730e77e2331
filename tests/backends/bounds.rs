//! No IR, and no Stan program, reaches outside its buffers.

use std::sync::Arc;

use stanlift::ir::passes::{self, Pass};
use stanlift::ir::{Inst, Module, Region, Stop};
use stanlift::testing::executables;
use stanlift::{Backend, Options, Passes};

use crate::support::{assert_says, model, ok};
use crate::{on_each_backend_as, parse};

#[test]
fn an_unguarded_access_stops_the_run() {
    // Each is in bounds for `n` = 1, and for none of the others.
    for (body, others) in [
        ("y = load q[n]", &[-1.0, 2.0, 1e9, 1e30, -1e30][..]),
        ("t = table t; k = load t[n]; y = load q[k]", &[0.0, 2.0]),
        ("m = isub n, 1; y = load2 q[m]", &[0.0, 2.0]),
        ("store out[n], 1.0", &[2.0, 536_870_912.0]),
        ("b = alloc real[] n fill 0.0; add_to b[0], x", &[0.0]),
        ("b = alloc real[+] 0; reserve b, n; store b[0], x", &[0.0]),
        ("m = iadd n, 1; map exp[m](q) mut(out)", &[2.0]),
        ("b = alloc real[] n fill 0.0; map tan[1](b) mut(out)", &[0.0]),
        ("b = alloc real[] n fill 0.0; call first(b)", &[0.0]),
        ("m = iadd n, 1; for i in m { store out[i], x }", &[2.0]),
    ] {
        let text = format!(
            "table t: int = [7, 0]
             fn f(q: real[2]) mut(out: real[2]) {{ x = load q[0]; n = to_int x; {body} }}
             fn first(b: real[1]) {{ x = load b[0] }}"
        );
        on_each_backend_as(&parse(&text), |runner| {
            others.iter().for_each(|&n| assert_eq!(runner.run::<2>(&[n, 0.0]), Err(Stop::Malformed), "{body} at {n}"));
            assert!(runner.run::<2>(&[1.0, 0.0]).is_ok(), "{body}");
        });
    }
}

#[test]
fn no_backend_takes_a_function_that_is_no_entry_point() {
    let module = parse("fn f(q: real[1], more: real[9]) mut(out: real[1]) { x = load more[8]; store out[0], x }");
    assert!(executables(&module).is_err() && stanlift_cranelift::compile(&module).is_err());
    #[cfg(feature = "wasm")]
    assert!(stanlift_wasm::compile(&module).is_err());
}

/// Passes itself off as a built-in pass, and drops every check.
struct Impostor(Arc<dyn Pass>);

impl Pass for Impostor {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn summary(&self) -> &str {
        self.0.summary()
    }

    fn run(&self, mut module: Module) -> Result<Module, String> {
        fn drop_checks(region: &mut Region) {
            region.insts.retain(|inst| !matches!(inst, Inst::Check { .. }));
            region.insts.iter_mut().flat_map(Inst::regions_mut).for_each(drop_checks);
        }
        module.functions.values_mut().for_each(|function| drop_checks(&mut function.body));
        Ok(module)
    }
}

#[test]
fn a_users_pass_that_drops_checks_gives_an_error() {
    let source = "parameters { vector[2] x; } model { target += x[x[1] > 0 ? 2 : 2000000000]; }";
    let impostor = Arc::new(Impostor(passes::by_name("simplify").unwrap()));
    let passes = ok(Passes::default().with_after(Passes::LOWER, impostor));
    for &backend in Backend::ALL.iter().filter(|&&backend| backend != Backend::Interp) {
        let model = model(source, Options { passes: passes.clone(), ..backend.into() });
        assert_eq!(ok(model.gradient(&[1.0, 3.0])), (3.0, vec![0.0, 1.0]));
        assert_says(model.gradient(&[-1.0, 3.0]).unwrap_err(), "outside a buffer");
    }
}

#[test]
fn a_vectorised_loop_checks_an_index_before_it_uses_it() {
    // The check of this index folds into one of the reals, which a vectorised loop would like to put off.
    let source = "
        parameters { vector[40] x; }
        generated quantities {
          real total = 0;
          for (n in 1:40) { int usual = n != 77 - n * n; total += x[x[n] > 0 && usual ? 1 : 2000000000]; }
        }";
    for &backend in Backend::ALL {
        let model = model(source, backend);
        assert_eq!(ok(model.constrain(&[1.0; 40], 0)).values[40], 40.0);
        assert_says(model.constrain(&[-1.0; 40], 0).unwrap_err(), "index 2000000000 is out of range");
    }
}

#[test]
fn integer_arithmetic_fails_with_an_error_and_never_traps() {
    for expression in
        ["least %/% (-one)", "one %/% zero", "one % zero", "-least", "least - one", "least * least", "abs(least)"]
    {
        let source = format!(
            "parameters {{ real x; }}
             model {{ int one = x > 0, zero = x < 0, least = -2147483647 - one; target += {expression}; }}"
        );
        for &backend in Backend::ALL {
            let error = model(&source, backend).gradient(&[1.0]).expect_err(expression);
            assert_eq!(error.location().map(|place| place.line), Some(2), "{expression}: {error}");
        }
    }
}
