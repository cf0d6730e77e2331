//! Runs an emitted module in Wasmtime.

mod arena;
mod host;

use std::sync::{Arc, LazyLock};

use stanlift_ir::{Environment, Executable, Instance, Math, Stop, Verified};
use stanlift_runtime::Plan;
use wasmtime::{AsContextMut, Config, Engine, Module, Store};

use crate::Emitted;
use host::{Guest, State};

/// The bytes of stack that the code may use.
const WASM_STACK: usize = 4 << 20;
/// The bytes that are kept for the kernels that the deepest function calls.
const KERNEL_STACK: usize = 512 << 10;
const WHOLE_STACK: usize = WASM_STACK + KERNEL_STACK;
/// Without recursion, a bound on the bytes of frames for each byte of code. It takes four to make and keep a pair.
const STACK_PER_BYTE: usize = 4;
/// Under a cap on the address space, each instance's memory may take one part in so many.
const SHARES_OF_CAP: u64 = 16;
/// What a 32-bit memory can reach. With this much reserved, code needs no bounds checks.
const FULL_RESERVATION: u64 = 1 << 32;

/// Why a module could not be compiled: it has no entry point, or the engine refuses it or this machine.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot compile WebAssembly: {0}")]
pub struct Error(String);

impl From<wasmtime::Error> for Error {
    fn from(error: wasmtime::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

static ENGINE: LazyLock<Result<Engine, Error>> = LazyLock::new(|| {
    let mut config = Config::new();
    // The runtime holds pointers into the memory while it grows.
    config.memory_may_move(false);
    if let Some(share) = address_space().map(|cap| cap / SHARES_OF_CAP).filter(|&share| share < FULL_RESERVATION) {
        config.memory_reservation(share).memory_guard_size(1 << 16);
    }
    config.max_wasm_stack(WASM_STACK).async_stack_size(WHOLE_STACK);
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    Ok(Engine::new(&config)?)
});

/// The cap on this process's address space, in bytes.
#[cfg(target_os = "linux")]
fn address_space() -> Option<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only writes to `limit`.
    (unsafe { libc::getrlimit64(libc::RLIMIT_AS, &raw mut limit) } == 0).then_some(limit.rlim_cur)
}

#[cfg(not(target_os = "linux"))]
fn address_space() -> Option<u64> {
    None
}

/// A module compiled by Wasmtime. Each instance has a store and a memory of its own, with a copy of the tables.
pub struct Wasm {
    module: Module,
    plan: Arc<Plan>,
    math: Vec<Math>,
    /// The bytes of stack that a run may need.
    stack: usize,
}

/// Emits a module, and compiles that for this processor.
pub fn compile(module: &Verified) -> Result<Arc<Wasm>, Error> {
    let Emitted { binary, plan, math } = crate::emit(module).map_err(|error| Error(error.to_string()))?;
    let module = Module::from_binary(ENGINE.as_ref().map_err(Error::clone)?, &binary)?;
    let frames = if plan.is_recursive() { WASM_STACK } else { WASM_STACK.min(STACK_PER_BYTE * binary.len()) };
    Ok(Arc::new(Wasm { module, plan: Arc::new(plan), math, stack: frames + KERNEL_STACK }))
}

impl Executable for Wasm {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        // The imports are right by construction, so this fails only for want of address space.
        let mut store = host::new_store(&self).map_err(|_| Stop::OutOfMemory)?;
        stanlift_runtime::prepare(&mut Guest(store.as_context_mut()))?;
        Ok(Box::new(Machine { store, stack: self.stack }))
    }
}

struct Machine {
    store: Store<State>,
    stack: usize,
}

impl Machine {
    /// The engine takes on trust that the thread has the stack that it was promised.
    #[inline]
    fn with_stack<T>(&mut self, work: impl FnOnce(&mut Guest) -> T) -> T {
        stacker::maybe_grow(self.stack, WHOLE_STACK, || work(&mut Guest(self.store.as_context_mut())))
    }
}

impl Instance for Machine {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        self.with_stack(|guest| stanlift_runtime::run(guest, input, output, environment))
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        self.with_stack(|guest| stanlift_runtime::collect(guest, input, environment))
    }
}
