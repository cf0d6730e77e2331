//! The host of code that shares the runtime's memory: native code, or wasm beside a compiler that is wasm too.

use std::ptr;
use std::sync::Arc;

use stanlift_ir::{Environment, FuncId, Instance, Stop};

use crate::abi::{Address, ServiceId, Status, context};
use crate::memory::Heap;
use crate::{Host, Memory, Plan, Runtime};

/// Compiled code that works in [`Memory::SHARED`].
///
/// # Safety
/// It must be the translation of its plan, and ask for services through [`Resident::serve`].
pub unsafe trait Code: Send + 'static {
    /// Its plan.
    fn plan(&self) -> &Arc<Plan>;

    /// The way into `function`, which takes a level and is to be called as [`Host::call`] is. It borrows nothing,
    /// because the code will reach its host again.
    ///
    /// # Safety
    /// `context` must be that of a runtime with this plan.
    unsafe fn entry(&self, function: FuncId, context: Address) -> impl FnOnce(Address) -> Status + use<Self>;
}

/// An instance of [`Code`], with its buffers on the ordinary heap.
pub struct Resident<C> {
    runtime: Runtime,
    heap: Heap,
    code: C,
}

impl<C: Code> Resident<C> {
    /// [`Executable::instantiate`](stanlift_ir::Executable::instantiate), for such code.
    pub fn instantiate(code: C) -> Result<Box<dyn Instance>, Stop> {
        let runtime = Runtime::new(Arc::clone(code.plan()), Memory::SHARED);
        let mut resident = Self { runtime, heap: Heap::default(), code };
        crate::prepare(&mut resident)?;
        Ok(Box::new(resident))
    }

    /// [`serve`](crate::serve), for the code to call.
    ///
    /// # Safety
    /// Only the code may call it, with the context and the level that it was given.
    pub unsafe extern "C" fn serve(context: Address, level: Address, service: usize) -> Status {
        // SAFETY: the host that called the code left its address in the context, and waits for the code to return.
        unsafe {
            let host = ptr::with_exposed_provenance_mut::<Self>(Memory::SHARED.read(context, context::HOST) as usize);
            crate::serve(&mut *host, level, ServiceId(service as u32))
        }
    }
}

impl<C: Code> Instance for Resident<C> {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        crate::run(self, input, output, environment)
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        crate::collect(self, input, environment)
    }
}

// SAFETY: the code and the runtime come from one plan, and addresses are pointers.
unsafe impl<C: Code> Host for Resident<C> {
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
        let context = self.runtime.context();
        // SAFETY: the context is the runtime's, and this is the backend's field of it.
        unsafe {
            let enter = self.code.entry(function, context);
            Memory::SHARED.write(context, context::HOST, ptr::from_mut(self).expose_provenance() as u64);
            enter(level)
        }
    }
}
