//! What only a binding can ask for. The packages' own tests cover the rest.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use stanlift_bindings::{Error, ErrorKind, Host, Value, call};

const CODE: &str = "parameters { vector[2] x; } model { x ~ std_normal(); }
    generated quantities { array[1] tuple(int, complex) t = {(1, x[1])}; }";

fn try_call<const N: usize>(method: &str, arguments: [(&str, Value); N]) -> Result<Value, Error> {
    call(method, Value::record(arguments), &Host::default())
}

fn model() -> Value {
    try_call("model", [("code", CODE.into())]).unwrap()
}

fn sample(only: Option<&[usize]>) -> Result<Value, Error> {
    let only = only.map(|numbers| Value::list(numbers.iter().copied())).into();
    try_call("sample", [("model", model()), ("chains", 3.0.into()), ("draws", 2.0.into()), ("only_chains", only)])
}

fn bytes(fit: Value) -> Vec<u8> {
    let Ok(Value::Bytes(bytes)) = try_call("to_bytes", [("fit", fit)]) else { panic!("expected bytes") };
    bytes
}

#[test]
fn chains_that_ran_apart_merge_into_the_whole_fit() {
    let restored =
        |only| try_call("from_bytes", [("bytes", Value::Bytes(bytes(sample(Some(only)).unwrap())))]).unwrap();
    let merge = |fits: [Value; 2]| try_call("merge", [("fits", Value::list(fits))]);
    assert_eq!(bytes(merge([restored(&[1]), restored(&[2, 0])]).unwrap()), bytes(sample(None).unwrap()));
    assert_eq!(merge([restored(&[1]), restored(&[1])]).unwrap_err().message, "two of the fits hold chain 2");
    for only in [&[][..], &[3], &[0, 0]] {
        assert_eq!(sample(Some(only)).unwrap_err().kind, ErrorKind::Argument);
    }
}

#[test]
fn an_unknown_option_is_refused_with_the_known_ones() {
    let error = try_call("optimize", [("model", model()), ("iter", 5.0.into())]).unwrap_err();
    assert!(error.message.starts_with("`optimize` has no option `iter`; it takes"), "{error}");
    assert!(error.message.contains("iterations"), "{error}");
}

#[test]
fn cancelling_stops_one_call_and_keeps_its_draws() {
    let (mut host, model) = (Host::default(), model());
    let cancelled = host.cancelled.clone();
    host.progress = Arc::new(move |step| cancelled.store(step.done > step.warmup, Ordering::Relaxed));
    let error = call("sample", Value::record([("model", model.clone()), ("chains", 1.0.into())]), &host).unwrap_err();
    assert_eq!((error.kind, error.fit.unwrap().draws().chains()[0].stats().len()), (ErrorKind::Cancelled, 1));
    for method in ["optimize", "laplace", "pathfinder"] {
        let arguments = Value::record([("model", model.clone())]);
        assert_eq!(call(method, arguments.clone(), &host).unwrap_err().kind, ErrorKind::Cancelled);
        assert!(call(method, arguments, &Host::default()).is_ok());
    }
}

#[test]
fn a_cancelled_svi_keeps_a_store_that_resumes_exactly() {
    let (mut host, model) = (Host::default(), model());
    let cancelled = host.cancelled.clone();
    host.progress = Arc::new(move |step| cancelled.store(step.done == 30, Ordering::Relaxed));
    let arguments = |resume: Value| [("model", model.clone()), ("steps", 50.0.into()), ("resume", resume)];
    let error = call("svi", Value::record(arguments(Value::Null)), &host).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Cancelled);
    let stopped = try_call("from_bytes", [("bytes", Value::Bytes(bytes(error.fit.into())))]).unwrap();
    let [resumed, whole] = [stopped, Value::Null].map(|resume| bytes(try_call("svi", arguments(resume)).unwrap()));
    assert!(resumed == whole);
    assert_eq!(try_call("svi", arguments(sample(None).unwrap())).unwrap_err().kind, ErrorKind::Argument);
    assert_eq!(try_call("svi", arguments(Value::Bytes(vec![1]))).unwrap_err().kind, ErrorKind::Data);
}

#[test]
fn damaged_bytes_never_panic() {
    let whole = bytes(sample(Some(&[0])).unwrap());
    for position in 0..whole.len() {
        assert!(try_call("from_bytes", [("bytes", Value::Bytes(whole[..position].to_vec()))]).is_err());
        for change in [1, 0x80] {
            let mut damaged = whole.clone();
            damaged[position] ^= change;
            let Ok(fit) = try_call("from_bytes", [("bytes", Value::Bytes(damaged))]) else { continue };
            _ = try_call("draws", [("fit", fit.clone()), ("name", "t".into())]);
            _ = try_call("to_csv", [("fit", fit)]);
        }
    }
}

#[test]
fn a_stored_variable_may_have_many_empty_elements() {
    let code = "generated quantities { array[77] tuple(vector[0], vector[0]) t; }";
    let model = try_call("model", [("code", code.into())]).unwrap();
    let mut stored =
        bytes(try_call("sample", [("model", model), ("chains", 1.0.into()), ("draws", 1.0.into())]).unwrap());
    let size = stored.windows(8).position(|word| word == 77_u64.to_le_bytes()).unwrap();
    stored[size..][..8].copy_from_slice(&(1_u64 << 40).to_le_bytes());
    let fit = try_call("from_bytes", [("bytes", Value::Bytes(stored))]).unwrap();
    let Ok(Value::Tuple(fields)) = try_call("draws", [("fit", fit), ("name", "t".into())]) else { panic!("no tuple") };
    assert!(matches!(&fields[0], Value::Array(array) if array.shape == [1, 1, 1 << 40, 0]));
}
