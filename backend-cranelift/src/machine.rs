//! Running compiled code, and the functions that it calls.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use stanlift_ir::{BlockKernel, Environment, Executable, FuncId, Instance, Module, Stop};
use stanlift_runtime::abi::{Address, Status, context};
use stanlift_runtime::{Code, Memory, Plan, Resident};

use crate::compiler;

/// The bytes of stack that are kept for the kernels that the deepest function calls.
const KERNEL_STACK: usize = 128 << 10;
/// A lone function with a frame up to this size may run wherever one of Rust's would.
const ORDINARY_FRAME: usize = 16 << 10;
/// A run that calls functions has at least this many bytes for them.
const LEAST_STACK: usize = 512 << 10;
/// It is given so many more if its thread has less.
const NEW_STACK: usize = 8 << 20;

/// A compiled function.
pub(crate) type Entry = unsafe extern "C" fn(context: Address, level: Address) -> Status;

/// A module as native code.
pub struct Native {
    pub(crate) plan: Arc<Plan>,
    pub(crate) entries: SecondaryMap<FuncId, Option<Entry>>,
    pub(crate) largest_frame: usize,
    pub(crate) _code: compiler::Code,
}

impl Native {
    /// Finds one function among many. A run's first also learns where its stack ends.
    ///
    /// # Safety
    /// As for [`Code::entry`].
    #[inline(never)]
    unsafe fn entry_among_many(&self, function: FuncId, context: Address) -> Entry {
        if function == Module::ENTRY {
            // SAFETY: this is the backend's field of the context.
            unsafe { Memory::SHARED.write(context, context::STACK_LIMIT, self.stack_limit() as u64) };
        }
        self.entries[function].expect("every reachable function is compiled")
    }

    /// The lowest stack pointer that leaves room, on this thread, for a kernel or for one more function.
    fn stack_limit(&self) -> usize {
        let marker = 0_u8;
        let end =
            stacker::remaining_stack().map_or(0, |remaining| (&raw const marker).addr().saturating_sub(remaining));
        end + KERNEL_STACK + self.largest_frame
    }
}

impl Executable for Native {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        let lone_entry = self.entries[Module::ENTRY].filter(|_| !self.plan.has_calls());
        // The entry point's frame and its callee's are made before any check of the stack.
        let (frame, needed) = (self.largest_frame, LEAST_STACK + KERNEL_STACK + 2 * self.largest_frame);
        let instance = Resident::instantiate(Machine { native: self, lone_entry })?;
        Ok(if lone_entry.is_some() && frame <= ORDINARY_FRAME {
            instance
        } else {
            Box::new(Roomy { instance, needed })
        })
    }
}

/// An instance that moves to a new stack if its thread has less than it needs.
struct Roomy {
    instance: Box<dyn Instance>,
    needed: usize,
}

impl Instance for Roomy {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        stacker::maybe_grow(self.needed, self.needed + NEW_STACK, || self.instance.run(input, output, environment))
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        stacker::maybe_grow(self.needed, self.needed + NEW_STACK, || self.instance.collect(input, environment))
    }
}

struct Machine {
    native: Arc<Native>,
    /// The entry point, if it calls nothing.
    lone_entry: Option<Entry>,
}

// SAFETY: the code was compiled with this plan, and calls this host's `serve`.
unsafe impl Code for Machine {
    fn plan(&self) -> &Arc<Plan> {
        &self.native.plan
    }

    #[inline]
    unsafe fn entry(&self, function: FuncId, context: Address) -> impl FnOnce(Address) -> Status + use<> {
        // SAFETY: the caller's promise is passed on.
        let entry = self.lone_entry.unwrap_or_else(|| unsafe { self.native.entry_among_many(function, context) });
        // SAFETY: whoever takes an entry vouches for its arguments.
        move |level| unsafe { entry(context, level) }
    }
}

/// What generated code calls for a service.
pub(crate) const SERVE: unsafe extern "C" fn(Address, Address, usize) -> Status = Resident::<Machine>::serve;

/// [`stanlift_runtime::map_block`], for generated code.
#[expect(improper_ctypes_definitions, reason = "generated code only passes the kernel's address along")]
pub(crate) unsafe extern "C" fn map_block(x: Address, y: Address, output: Address, len: i64, kernel: BlockKernel) {
    // SAFETY: the translator passes buffers, and an output that is neither input.
    unsafe { stanlift_runtime::map_block(kernel, Memory::SHARED, [x, y], output, len) }
}

/// Clears a buffer, for generated code.
pub(crate) unsafe extern "C" fn zero(address: Address, len: usize) {
    // SAFETY: the translator passes a buffer that it has just allocated.
    unsafe { Memory::SHARED.slice_mut(address, len) }.fill(0.0);
}
