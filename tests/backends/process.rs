//! Tests that need a whole process. Each runs again in a process of its own.

use std::process::Command;
use std::{env, fs, thread};

use approx::assert_relative_eq;
use stanlift::{Backend, Data, Model};

use crate::memory::BYTES_HELD;
use crate::support::{assert_says, model, ok};

/// Runs `body` in a new process that has only this test, with its address space capped at so many KB, and
/// these variables set.
fn alone(cap: &str, variables: &[&str], body: impl FnOnce()) {
    const MARK: &str = "STANLIFT_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -v "$0" && exec "$@""#, cap])
        .arg(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .envs(variables.iter().chain(&[MARK]).map(|name| (name, "")))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{report}");
    assert!(output.status.success() && report.contains("1 passed"), "{}", output.status);
}

#[test]
fn a_run_that_wants_too_much_memory_gives_an_error_under_a_cap_of_2_gb() {
    alone("2000000", &[], || {
        for statements in [
            "vector[2000000000] v = rep_vector(x, 2000000000); v[n] = 0; y = sum(v);",
            "matrix[100000, 100000] m; m[n, n] = x; y = m[1, 1];",
            // Within the limit, but not the cap.
            "vector[260000000] v; v[n] = x; y = v[1];",
            // The tape, or the stack that stands for it, grows without end.
            "while (y < 9) y = x * y * y;",
            "matrix[40, 40] m = rep_matrix(x, 40, 40); while (m[1, 1] < 9) m[1:40] = m * diag_matrix(rep_vector(x, 40));",
        ] {
            let source = format!(
                "parameters {{ real x; }}
                 model {{ real y = x; int n = 1 + (x > 2); if (x > 0) {{ {statements} }} target += y; }}"
            );
            for &backend in Backend::ALL {
                println!("{statements} on {backend:?}");
                let model = model(&source, backend);
                assert_says(model.gradient(&[1.0]).unwrap_err(), "memory");
                assert_eq!(ok(model.gradient(&[-1.0])), (-1.0, vec![1.0]));
            }
        }
    });
}

/// The bytes of this process's mappings that are executable, and of all of them.
fn mapped_bytes() -> [usize; 2] {
    let mut bytes = [0; 2];
    for line in fs::read_to_string("/proc/self/maps").unwrap().lines() {
        let fields: Vec<&str> = line.split([' ', '-']).collect();
        let [start, end] = [0, 1].map(|k| usize::from_str_radix(fields[k], 16).unwrap());
        let is_executable = line.split(' ').nth(1).unwrap().contains('x');
        bytes = [bytes[0] + usize::from(is_executable) * (end - start), bytes[1] + end - start];
    }
    bytes
}

/// `STANLIFT_LEAK_MODELS` sets how many models each backend compiles.
#[test]
fn dropping_a_model_frees_its_heap_and_its_code() {
    let count = env::var("STANLIFT_LEAK_MODELS").map_or(40, |count| count.parse().unwrap());
    alone("unlimited", &[], || {
        for &backend in Backend::ALL {
            let use_and_drop = |k: usize| {
                let source = format!(
                    "functions {{ real f(real x) {{ return x > {k} ? f(x - 1) : x; }} }}
                     data {{ vector[3] y; }} parameters {{ real<lower=0> s; }} model {{ target += f(s) * sum(y); }}"
                );
                let model = ok(Model::new(&source, &Data::new().with("y", [1.0, 2.0, k as f64]), backend));
                assert_eq!(ok(model.gradient(&[0.0])).1.len(), 1);
            };
            (0..3).for_each(use_and_drop);
            let ([code, mapped], heap) = (mapped_bytes(), BYTES_HELD.get());
            (3..3 + count).for_each(use_and_drop);
            let (heap_after, [code_after, mapped_after]) = (BYTES_HELD.get(), mapped_bytes());
            assert_eq!((heap_after, code_after), (heap, code), "on {backend:?}");
            // The allocator may keep a little for itself.
            assert!(mapped_after <= mapped + (1 << 20), "{mapped} bytes grew to {mapped_after} on {backend:?}");
            println!(
                "{count} models on {backend:?} left {heap_after} bytes of heap and {code_after} of code, as before"
            );
        }
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_native_backend_and_the_kernels_work_without_avx_or_fma() {
    alone("unlimited", &["STANLIFT_BASELINE"], || {
        // The square rounds to its second term, unless it is fused with the difference.
        let (x, unfused) = (1.0 + f64::EPSILON, "parameters { real x, y; } model { target += x * x - y; }");
        assert_eq!(ok(model(unfused, Backend::default()).log_density(&[x, x * x])), 0.0);
        let source = "
            transformed data { matrix[300, 9] x = to_matrix(sin(linspaced_vector(2700, 0, 99)), 300, 9); }
            parameters { vector[9] b; }
            model { rep_array(1, 300) ~ bernoulli_logit(x * b); target += sum(lgamma(exp(x * b)) + floor(x * b)); }";
        let (expected, gradient) = ok(model(source, Backend::Interp).gradient(&[0.3; 9]));
        let found = ok(model(source, Backend::default()).gradient(&[0.3; 9]));
        assert_relative_eq!(found.0, expected, max_relative = 1e-12);
        assert_relative_eq!(found.1[..], gradient[..], epsilon = 1e-9);
    });
}
