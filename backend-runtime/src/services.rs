//! What compiled code asks the runtime to do.

use std::panic::{self, AssertUnwindSafe};

use stanlift_ir::{BlockKernel, CallbackRef, FuncId, Message, Scalar, ScalarType, Stop};
use stanlift_kernels::random::Generator;
use stanlift_kernels::{Arguments, Callback, Fault, Kernel, PullbackArguments, release_wide_registers};

use crate::abi::{Address, ServiceId, Status, WORD, context};
use crate::runtime::{ensure_capacity, invoke, next_level};
use crate::{Host, Memory};

/// The meaning of a [`ServiceId`].
#[derive(Debug)]
pub(crate) enum Service {
    Poll,
    /// Enlarges the descriptor that the context names.
    Grow,
    /// Makes the next level.
    Deepen,
    /// Takes the ints, inputs and outputs.
    Kernel(&'static Kernel, Option<CallbackRef>),
    /// Takes the ints, inputs, outputs, output adjoints and input adjoints.
    Pullback(&'static Kernel),
    /// Takes the generator's arguments, and leaves the draw.
    Draw(&'static Generator),
    /// Takes a scalar for each hole.
    Write(Message, Vec<ScalarType>),
    Print,
}

/// Applies a block kernel to `len` reals, or to none if that is negative. One of a single argument ignores the second.
///
/// # Safety
/// All three must be buffers in `memory` with at least that many elements, and the output must be neither input.
#[inline]
pub unsafe fn map_block(kernel: BlockKernel, memory: Memory, inputs: [Address; 2], output: Address, len: i64) {
    let len = len.max(0) as usize;
    // SAFETY: the caller vouches for the buffers.
    unsafe { kernel(&inputs.map(|input| memory.slice(input, len)), memory.slice_mut(output, len)) }
}

/// Does what compiled code asks. It never unwinds: a panic stops the run, and resumes once that has returned.
///
/// # Safety
/// The request must come from the host's own code, during a run, with the level of the function that makes it.
#[inline]
pub unsafe fn serve(host: &mut impl Host, level: Address, service: ServiceId) -> Status {
    // SAFETY: the caller's promise is passed on.
    match panic::catch_unwind(AssertUnwindSafe(|| unsafe { perform(host, level, service) })) {
        Ok(result) => result.map_or_else(Status::from, |()| Status::OK),
        Err(payload) => {
            host.runtime().panic = Some(payload);
            Stop::Cancelled.into()
        }
    }
}

/// # Safety
/// As for [`serve`].
#[inline]
unsafe fn perform(host: &mut impl Host, level: Address, service: ServiceId) -> Result<(), Stop> {
    let runtime = host.runtime();
    let (memory, first) = (runtime.memory, runtime.operand(0));
    let mut operands = Operands { memory, next: first };
    // SAFETY: the translator stored the operands that each service takes, and the run has lent its environment.
    unsafe {
        match runtime.plan.services[service.0 as usize] {
            Service::Poll => (*runtime.environment).poll()?,
            Service::Grow => {
                let [record, wanted] =
                    [context::GROWING, context::WANTED].map(|field| memory.read(runtime.context, field));
                ensure_capacity(host, record as Address, wanted)?;
            }
            Service::Deepen => {
                next_level(host, level)?;
            }
            Service::Kernel(kernel, functions) => {
                (*runtime.environment).poll()?;
                let threads = (*runtime.environment).threads;
                let mut callback =
                    functions.map(|functions| Compiled { level: next_level(host, level), host, functions });
                let result = (kernel.run)(Arguments {
                    ints: operands.ints(&mut List::default()[..kernel.ints]),
                    inputs: operands.inputs(&mut List::default()[..kernel.inputs]),
                    outputs: operands.outputs(&mut List::default()[..kernel.outputs]),
                    callback: callback.as_mut().map(|callback| callback as &mut dyn Callback),
                    threads,
                });
                release_wide_registers();
                let stop = callback.and_then(|callback| callback.level.err());
                return stop.map_or(result.map_err(|fault| Stop::Failed(fault.severity)), Err);
            }
            Service::Pullback(kernel) => {
                (*runtime.environment).poll()?;
                if let Some(pull_back) = kernel.pull_back {
                    pull_back(PullbackArguments {
                        ints: operands.ints(&mut List::default()[..kernel.ints]),
                        inputs: operands.inputs(&mut List::default()[..kernel.inputs]),
                        outputs: operands.inputs(&mut List::default()[..kernel.outputs]),
                        output_adjoints: operands.inputs(&mut List::default()[..kernel.outputs]),
                        input_adjoints: operands.outputs(&mut List::default()[..kernel.inputs]),
                        threads: (*runtime.environment).threads,
                    });
                    release_wide_registers();
                }
            }
            Service::Draw(generator) => {
                let args = std::array::from_fn(|_| f64::from_bits(operands.word()));
                memory.write(first, 0, (generator.draw)(&mut (*runtime.environment).rng, args).to_bits());
            }
            Service::Write(ref message, ref holes) => {
                message.render(holes.iter().map(|&ty| Scalar::from_bits(ty, operands.word())), &mut runtime.pending)?;
            }
            Service::Print => {
                ((*runtime.environment).printer)(&runtime.pending);
                runtime.pending.clear();
            }
        }
    }
    Ok(())
}

/// A reader of the context's operands, in order. Its methods are safe to call when the next ones are of their kind.
struct Operands {
    memory: Memory,
    next: Address,
}

/// Room for a kernel's operands of one kind. It is filled in place: moving it would wait for every store to finish.
type List<T> = [T; Kernel::MAX_OPERANDS];

impl Operands {
    #[inline]
    unsafe fn word(&mut self) -> u64 {
        let operand = self.next;
        self.next += context::OPERAND as usize;
        // SAFETY: there is such an operand.
        unsafe { self.memory.read(operand, 0) }
    }

    #[inline]
    unsafe fn buffer(&mut self) -> (Address, usize) {
        // SAFETY: a buffer's operand is its address and then its length.
        unsafe {
            let len = self.memory.read(self.next, WORD);
            (self.word() as Address, len as usize)
        }
    }

    #[inline]
    unsafe fn ints<'r>(&mut self, room: &'r mut [i64]) -> &'r [i64] {
        // SAFETY: there are that many.
        room.fill_with(|| unsafe { self.word() } as i64);
        room
    }

    #[inline]
    unsafe fn inputs<'r, 'a>(&mut self, room: &'r mut [&'a [f64]]) -> &'r [&'a [f64]] {
        // SAFETY: verified IR writes to no buffer that the same instruction reads.
        room.fill_with(|| unsafe {
            let (address, len) = self.buffer();
            self.memory.slice(address, len)
        });
        room
    }

    #[inline]
    unsafe fn outputs<'r, 'a>(&mut self, room: &'r mut [&'a mut [f64]]) -> &'r mut [&'a mut [f64]] {
        // SAFETY: verified IR names a written buffer only once, and buffers never alias.
        room.fill_with(|| unsafe {
            let (address, len) = self.buffer();
            self.memory.slice_mut(address, len)
        });
        room
    }
}

/// A user's compiled function, as a solver sees it.
struct Compiled<'h, H> {
    host: &'h mut H,
    /// The level that it runs at; or a reason to end the run, which a [`Fault`] cannot carry.
    level: Result<Address, Stop>,
    functions: CallbackRef,
}

impl<H: Host> Compiled<'_, H> {
    /// Runs one of the functions, which must take these buffers.
    #[inline(always)]
    unsafe fn enter<const OUTPUTS: usize>(
        &mut self,
        function: FuncId,
        inputs: [&[f64]; 2],
        outputs: [&mut [f64]; OUTPUTS],
    ) -> Result<(), Fault> {
        // SAFETY: the level is free while the solver runs, and the caller vouches for the buffers.
        let result = self.level.and_then(|level| unsafe { invoke(self.host, function, level, inputs, outputs, None) });
        result.map_err(|stop| self.fault(stop))
    }

    #[cold]
    fn fault(&mut self, stop: Stop) -> Fault {
        // The pending text was the reason for the failure, and the solver may yet recover.
        self.host.runtime().pending.clear();
        let Stop::Failed(severity) = stop else {
            self.level = Err(stop);
            return Fault::fatal("");
        };
        Fault { severity, message: String::new() }
    }
}

impl<H: Host> Callback for Compiled<'_, H> {
    fn evaluate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64]) -> Result<(), Fault> {
        // SAFETY: a verified callback takes these buffers.
        unsafe { self.enter(self.functions.function, [x, fixed], [y]) }
    }

    fn is_differentiable(&self) -> bool {
        self.functions.jacobian.is_some()
    }

    fn differentiate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64], jacobian: &mut [f64]) -> Result<(), Fault> {
        let function = self.functions.jacobian.expect("solvers differentiate only differentiable callbacks");
        // SAFETY: a verified Jacobian takes these buffers.
        unsafe { self.enter(function, [x, fixed], [y, jacobian]) }
    }
}
