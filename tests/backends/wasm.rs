//! The form of emitted WebAssembly.

use stanlift::{Backend, Data, Format, Function, Model};
use wasmparser::{Operator, Parser, Payload, Validator, WasmFeatures};

use crate::parse;

#[test]
fn a_model_is_valid_uses_pairs_and_holds_no_data() {
    let source = "
        transformed data { vector[500] x = linspaced_vector(500, -1, 1); }
        parameters { real a; real b; }
        model { x ~ cauchy(a + b * x, 1); }";
    let model = Model::new(source, &Data::new(), Backend::Interp).unwrap();
    let binary = model.emit(Function::Gradient, Format::Wasm).unwrap();
    Validator::new_with_features(WasmFeatures::WASM2).validate_all(&binary).unwrap();
    let mut uses_pairs = false;
    for payload in Parser::new(0).parse_all(&binary) {
        match payload.unwrap() {
            Payload::DataSection(_) | Payload::MemorySection(_) => panic!("the memory belongs to the host"),
            Payload::CodeSectionEntry(body) => {
                let mut operators = body.get_operators_reader().unwrap().into_iter();
                uses_pairs |= operators.any(|operator| matches!(operator, Ok(Operator::F64x2Mul)));
            }
            _ => {}
        }
    }
    assert!(uses_pairs);
}

#[test]
fn a_function_may_have_more_values_than_an_engine_allows_locals() {
    let squares = "x = mul x, x\n".repeat(51_000);
    let text = format!("fn f(q: real[1]) mut(out: real[1]) {{ x = load q[0]; {squares} store out[0], x }}");
    wasmparser::validate(&stanlift_wasm::emit(&parse(&text)).unwrap().binary).unwrap();
}
