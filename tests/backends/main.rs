//! What random programs seldom reach, on every backend.

#[path = "../support/mod.rs"]
mod support;

mod aarch64;
mod bounds;
mod control;
mod endless;
mod memory;
mod ops;
#[cfg(target_os = "linux")]
mod process;
#[cfg(feature = "wasm")]
mod wasm;

use std::sync::{Arc, Mutex};

use stanlift::ir::{Environment, Instance, Module, Stop, Verified};
use stanlift::testing::executables;
use stanlift_kernels::random::Rng;

fn parse(text: &str) -> Verified {
    let module: Module = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    module.verify().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// An instance, with an environment that records what it prints.
struct Runner {
    instance: Box<dyn Instance>,
    environment: Environment,
    printed: Arc<Mutex<Vec<String>>>,
}

impl Runner {
    fn run<const N: usize>(&mut self, input: &[f64]) -> Result<[f64; N], Stop> {
        let mut output = [f64::NAN; N];
        self.instance.run(input, &mut output, &mut self.environment).map(|_| output)
    }

    fn collect(&mut self, input: &[f64]) -> Result<Vec<f64>, Stop> {
        self.instance.collect(input, &mut self.environment)
    }

    /// The lines since it was last asked.
    fn printed(&self) -> Vec<String> {
        std::mem::take(&mut self.printed.lock().unwrap())
    }
}

/// Runs IR that stays inside its buffers, with and without the backends' own checks.
fn on_each_backend(text: &str, mut check: impl FnMut(&mut Runner)) {
    on_each_backend_as(&parse(text), &mut check);
    // SAFETY: the same runs have just been made with each access checked.
    on_each_backend_as(&unsafe { parse(text).trusted() }, check);
}

fn on_each_backend_as(module: &Verified, mut check: impl FnMut(&mut Runner)) {
    for (backend, executable) in executables(module).unwrap() {
        println!("on {backend}");
        let printed = Arc::<Mutex<Vec<String>>>::default();
        let lines = Arc::clone(&printed);
        let printer = Arc::new(move |line: &str| lines.lock().unwrap().push(line.to_owned()));
        let environment = Environment { printer, ..Environment::silent(Rng::new(1, 0)) };
        check(&mut Runner { instance: executable.instantiate().unwrap(), environment, printed });
    }
}

/// Does `work` on a thread with little stack.
fn on_a_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}
