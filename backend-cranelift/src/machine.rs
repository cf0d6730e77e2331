//! Running compiled code, and the functions that it calls.

use std::ptr;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use stanlift_ir::{BlockKernel, Environment, Executable, FuncId, Instance, Module, Stop};
use stanlift_runtime::abi::{Address, ServiceId, Status, context};
use stanlift_runtime::{Heap, Host, Memory, Plan, Runtime};

use crate::compiler::Code;

/// The bytes of stack that are kept for the kernels that the deepest function calls.
const KERNEL_STACK: usize = 128 << 10;

/// A compiled function.
pub(crate) type Entry = unsafe extern "C" fn(context: Address, level: Address) -> Status;

/// A module as native code.
pub struct Native {
    pub(crate) plan: Arc<Plan>,
    pub(crate) entries: SecondaryMap<FuncId, Option<Entry>>,
    pub(crate) largest_frame: usize,
    pub(crate) _code: Code,
}

impl Executable for Native {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        let runtime = Runtime::new(Arc::clone(&self.plan), Memory::SHARED);
        let lone_entry = self.entries[Module::ENTRY].filter(|_| !self.plan.has_calls());
        let mut machine = Machine { runtime, heap: Heap::default(), native: self, lone_entry };
        stanlift_runtime::prepare(&mut machine)?;
        Ok(Box::new(machine))
    }
}

struct Machine {
    runtime: Runtime,
    heap: Heap,
    native: Arc<Native>,
    /// The entry point, if it calls nothing.
    lone_entry: Option<Entry>,
}

impl Machine {
    /// # Safety
    /// As for [`Host::call`].
    #[inline]
    unsafe fn enter(&mut self, entry: Entry, level: Address) -> Status {
        let context = self.runtime.context();
        // SAFETY: this is the backend's field of the context, and the caller has stored the arguments.
        unsafe {
            Memory::SHARED.write(context, context::HOST, ptr::from_mut(self).expose_provenance() as u64);
            entry(context, level)
        }
    }

    /// # Safety
    /// As for [`Host::call`].
    #[inline(never)]
    unsafe fn enter_one_of_many(&mut self, function: FuncId, level: Address) -> Status {
        let entry = self.native.entries[function].expect("every reachable function is compiled");
        // SAFETY: this is the backend's field of the context, and the caller's promise is passed on.
        unsafe {
            if function == Module::ENTRY {
                Memory::SHARED.write(self.runtime.context(), context::STACK_LIMIT, self.stack_limit() as u64);
            }
            self.enter(entry, level)
        }
    }

    /// The lowest stack pointer that leaves room, on this thread, for a kernel or for one more function.
    fn stack_limit(&self) -> usize {
        let marker = 0_u8;
        let end =
            stacker::remaining_stack().map_or(0, |remaining| (&raw const marker).addr().saturating_sub(remaining));
        end + KERNEL_STACK + self.native.largest_frame
    }
}

impl Instance for Machine {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        stanlift_runtime::run(self, input, output, environment)
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        stanlift_runtime::collect(self, input, environment)
    }
}

// SAFETY: the code and the runtime come from one plan, and addresses are pointers.
unsafe impl Host for Machine {
    #[inline]
    fn runtime(&mut self) -> &mut Runtime {
        &mut self.runtime
    }

    #[inline]
    fn memory(&mut self) -> Memory {
        Memory::SHARED
    }

    fn allocate(&mut self, words: usize) -> Option<Address> {
        self.heap.allocate(words)
    }

    fn free(&mut self, address: Address) {
        self.heap.free(address);
    }

    fn free_all(&mut self) {
        self.heap = Heap::default();
    }

    #[inline]
    fn address_of<T>(&self, pointer: *const T) -> Option<Address> {
        Some(Memory::SHARED.address_of(pointer))
    }

    #[inline]
    unsafe fn call(&mut self, function: FuncId, level: Address) -> Status {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self.lone_entry {
                Some(entry) => self.enter(entry, level),
                None => self.enter_one_of_many(function, level),
            }
        }
    }
}

/// [`stanlift_runtime::serve`], for generated code.
pub(crate) unsafe extern "C" fn serve(context: Address, level: Address, service: u64) -> Status {
    // SAFETY: the machine that called the code left its address in the context, and waits for the code to return.
    unsafe {
        let machine = ptr::with_exposed_provenance_mut::<Machine>(Memory::SHARED.read(context, context::HOST) as usize);
        stanlift_runtime::serve(&mut *machine, level, ServiceId(service as u32))
    }
}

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
