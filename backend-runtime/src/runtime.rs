//! The state of an instance, and the ways into compiled code.

use std::any::Any;
use std::sync::Arc;
use std::{panic, ptr};

use stanlift_ir::{EntryShape, Environment, FuncId, Module, Stop, try_collect};

use crate::abi::{ALIGNMENT, Address, Status, WORD, context, descriptor, level};
use crate::{Memory, Plan};

/// An instance of compiled code, with the memory that it sees.
///
/// # Safety
/// Its code must be the translation of its runtime's plan, and its addresses must be those of its runtime's memory,
/// which never moves.
pub unsafe trait Host {
    /// Its runtime.
    fn runtime(&mut self) -> &mut Runtime;
    /// Its runtime's memory. A host that knows that to be a constant says so here.
    fn memory(&mut self) -> Memory {
        self.runtime().memory
    }
    /// A block of initialised words with the [`ALIGNMENT`], unless there is no room.
    fn allocate(&mut self, words: usize) -> Option<Address>;
    /// Takes back a block.
    fn free(&mut self, address: Address);
    /// Takes back every block.
    fn free_all(&mut self);
    /// The address of what `pointer` points to, if the code can reach it.
    fn address_of<T>(&self, pointer: *const T) -> Option<Address>;

    /// Runs one of the plan's [`entered`](Plan::entered) functions.
    ///
    /// # Safety
    /// `level` must be one of the runtime's, and the context must hold the function's arguments.
    unsafe fn call(&mut self, function: FuncId, level: Address) -> Status;
}

/// What an instance keeps for its compiled code.
pub struct Runtime {
    pub(crate) plan: Arc<Plan>,
    pub(crate) memory: Memory,
    /// Zero until the instance is prepared.
    pub(crate) context: Address,
    first_operand: Address,
    first_level: Address,
    /// The plan's, at hand for every run.
    entry: EntryShape,
    /// The lengths of an input and an output that have been checked, since the instance was prepared.
    ready_for: [usize; 2],
    /// The size of the deeper levels and of all descriptors' blocks together.
    words_held: u64,
    /// The present run's.
    pub(crate) environment: *mut Environment,
    /// What `write` has added since the last `print`.
    pub(crate) pending: String,
    /// A service's panic, held until compiled code has returned.
    pub(crate) panic: Option<Box<dyn Any + Send>>,
}

// SAFETY: `environment` is followed only during the run that lent it, on that run's thread.
unsafe impl Send for Runtime {}

impl Runtime {
    /// A runtime that holds no memory yet.
    pub fn new(plan: Arc<Plan>, memory: Memory) -> Self {
        Self {
            entry: plan.entry,
            ready_for: [usize::MAX; 2],
            plan,
            first_operand: 0,
            memory,
            context: 0,
            first_level: 0,
            words_held: 0,
            environment: ptr::null_mut(),
            pending: String::new(),
            panic: None,
        }
    }

    /// The memory that its code sees.
    #[inline]
    pub fn memory(&self) -> Memory {
        self.memory
    }

    /// The address of the context.
    #[inline]
    pub fn context(&self) -> Address {
        self.context
    }

    /// The address of an operand in the context.
    #[inline]
    pub(crate) fn operand(&self, position: usize) -> Address {
        self.first_operand + position * context::OPERAND as usize
    }
}

/// Makes the context and the first level, and puts the tables within the code's reach.
#[cold]
pub fn prepare(host: &mut impl Host) -> Result<(), Stop> {
    let (plan, memory) = (Arc::clone(&host.runtime().plan), host.runtime().memory);
    let context = new_record(host, plan.context_words())?;
    for (id, table) in &plan.tables {
        let words = table.words();
        let address = match host.address_of(words.as_ptr()) {
            Some(address) => address,
            None => {
                let address = host.allocate(words.len()).ok_or(Stop::OutOfMemory)?;
                // SAFETY: the block is new, and as long as the table.
                let copy = unsafe { memory.slice_mut(address, words.len()) };
                copy.iter_mut().zip(words).for_each(|(copy, &word)| *copy = f64::from_bits(word));
                address
            }
        };
        // SAFETY: the context has a field for each table.
        unsafe { memory.write(context, plan.table_offset(id), address as u64) };
    }
    host.runtime().first_level = new_record(host, plan.level_words())?;
    host.runtime().first_operand = context + plan.operand_offset(0) as usize;
    host.runtime().context = context;
    Ok(())
}

fn new_record(host: &mut impl Host, words: usize) -> Result<Address, Stop> {
    let record = host.allocate(words).ok_or(Stop::OutOfMemory)?;
    // SAFETY: the block is new, and this long.
    unsafe { host.runtime().memory.slice_mut(record, words) }.fill(0.0);
    Ok(record)
}

/// [`Instance::run`](stanlift_ir::Instance::run), for any host.
#[inline]
pub fn run(
    host: &mut impl Host,
    input: &[f64],
    output: &mut [f64],
    environment: &mut Environment,
) -> Result<f64, Stop> {
    if host.runtime().ready_for != [input.len(), output.len()] {
        return run_first(host, input, output, environment);
    }
    let level = begin(host, environment);
    // SAFETY: the slices fit the entry point's type.
    if let Err(stop) = unsafe { invoke(host, Module::ENTRY, level, [input], [output], None) } {
        return Err(abandon(host, stop));
    }
    let (memory, runtime) = (host.memory(), host.runtime());
    // SAFETY: a function leaves its results in the operands, and there is always a first one.
    let result = unsafe { memory.read(runtime.operand(0), 0) };
    Ok(f64::from_bits(result * u64::from(runtime.entry.has_result)))
}

/// What need not be done again, kept out of the way of a gradient that takes a few nanoseconds.
#[cold]
#[inline(never)]
fn run_first(
    host: &mut impl Host,
    input: &[f64],
    output: &mut [f64],
    environment: &mut Environment,
) -> Result<f64, Stop> {
    assert_eq!(host.runtime().entry.output_len, Some(output.len()), "the output does not fit the entry point");
    make_ready(host, input)?;
    host.runtime().ready_for = [input.len(), output.len()];
    run(host, input, output, environment)
}

/// [`Instance::collect`](stanlift_ir::Instance::collect), for any host.
pub fn collect(host: &mut impl Host, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
    assert!(host.runtime().entry.output_len.is_none(), "the entry point's output is not growable");
    make_ready(host, input)?;
    let level = begin(host, environment);
    let (memory, output) = (host.runtime().memory, level + level::SUPPLIED as usize);
    // SAFETY: `output` is a descriptor, which is what the entry point takes, and stays true to its block.
    unsafe {
        memory.write(output, descriptor::LEN, 0);
        invoke(host, Module::ENTRY, level, [input], [], Some(output)).map_err(|stop| abandon(host, stop))?;
        let [address, len] = [descriptor::ADDRESS, descriptor::LEN].map(|field| memory.read(output, field) as usize);
        try_collect(memory.slice(address, len).iter().copied())
    }
}

fn make_ready(host: &mut impl Host, input: &[f64]) -> Result<(), Stop> {
    assert_eq!(host.runtime().entry.input_len, input.len(), "the input does not fit the entry point");
    if host.runtime().context == 0 { prepare(host) } else { Ok(()) }
}

/// Starts a run of a prepared instance, and gives the level of its entry point.
#[inline]
fn begin(host: &mut impl Host, environment: &mut Environment) -> Address {
    let (memory, runtime) = (host.memory(), host.runtime());
    let (context, cancelled) = (runtime.context, environment.cancelled.as_ptr().expose_provenance());
    runtime.pending.clear();
    runtime.environment = environment;
    // SAFETY: these are fields of the context.
    unsafe {
        memory.write(context, context::CANCELLED, cancelled as u64);
        memory.write(context, context::COUNTDOWN, 0);
    }
    runtime.first_level
}

/// Ends a run that stopped. One that ran out of memory or depth gives back what it took, to leave room for the next.
#[cold]
#[inline(never)]
fn abandon(host: &mut impl Host, stop: Stop) -> Stop {
    if let Some(payload) = host.runtime().panic.take() {
        panic::resume_unwind(payload);
    }
    if matches!(stop, Stop::OutOfMemory | Stop::TooDeep) {
        host.free_all();
        let runtime = host.runtime();
        *runtime = Runtime::new(Arc::clone(&runtime.plan), runtime.memory);
    }
    stop
}

/// Calls a function with buffers, through copies of those that are out of its reach.
///
/// # Safety
/// `level` must be free, and the function must take exactly the `inputs`, the `outputs` and the `growable` descriptor.
#[inline(always)]
pub(crate) unsafe fn invoke<const INPUTS: usize, const OUTPUTS: usize>(
    host: &mut impl Host,
    function: FuncId,
    level: Address,
    inputs: [&[f64]; INPUTS],
    mut outputs: [&mut [f64]; OUTPUTS],
    growable: Option<Address>,
) -> Result<(), Stop> {
    let (memory, mut operand) = (host.memory(), host.runtime().operand(0));
    // Plain loops over the arrays, which fold away where the code shares our memory. Every gradient comes this way.
    let mut staged_words = 0;
    for buffer in inputs {
        staged_words += if host.address_of(buffer.as_ptr()).is_none() { buffer.len() } else { 0 };
    }
    for buffer in &outputs {
        staged_words += if host.address_of(buffer.as_ptr()).is_none() { buffer.len() } else { 0 };
    }

    // SAFETY: the level's staging block has room for each copy in turn, and the context has room for the operands.
    unsafe {
        let mut staging = match staged_words {
            0 => 0,
            _ => ensure_capacity(host, level + level::STAGING as usize, staged_words as u64)?,
        };
        let mut pass = |buffer: &[f64], home: Option<Address>| {
            memory.write(operand, 0, home.unwrap_or(staging) as u64);
            memory.write(operand, WORD, buffer.len() as u64);
            operand += context::OPERAND as usize;
            if home.is_none() {
                memory.slice_mut(staging, buffer.len()).copy_from_slice(buffer);
                staging += size_of_val(buffer);
            }
        };
        for input in inputs {
            pass(input, host.address_of(input.as_ptr()));
        }
        for output in &mut outputs {
            let home = host.address_of(output.as_mut_ptr());
            pass(output, home);
        }
        if let Some(record) = growable {
            memory.write(operand, 0, record as u64);
        }

        let status = host.call(function, level);

        for output in outputs.iter_mut().rev() {
            if host.address_of(output.as_ptr()).is_none() {
                staging -= size_of_val(*output);
                output.copy_from_slice(memory.slice(staging, output.len()));
            }
        }
        status.into_result()
    }
}

/// Makes a descriptor's block hold `wanted` words, and gives its address.
///
/// # Safety
/// `record` must be one of the runtime's descriptors.
pub(crate) unsafe fn ensure_capacity(host: &mut impl Host, record: Address, wanted: u64) -> Result<Address, Stop> {
    let Runtime { memory, words_held, .. } = *host.runtime();
    let fields = [descriptor::ADDRESS, descriptor::LEN, descriptor::CAPACITY];
    // SAFETY: these are the descriptor's fields.
    let [old_address, len, old_capacity] = fields.map(|field| unsafe { memory.read(record, field) });
    if wanted <= old_capacity {
        return Ok(old_address as Address);
    }

    let available = (Environment::MAX_ELEMENTS + old_capacity).saturating_sub(words_held);
    let capacity = grown(old_capacity, wanted, available).ok_or(Stop::OutOfMemory)?;
    let address = host.allocate(capacity as usize).ok_or(Stop::OutOfMemory)?;
    // SAFETY: the two blocks are distinct, and neither is shorter than `len`.
    unsafe {
        memory.slice_mut(address, len as usize).copy_from_slice(memory.slice(old_address as Address, len as usize));
        memory.write(record, descriptor::ADDRESS, address as u64);
        memory.write(record, descriptor::CAPACITY, capacity);
    }
    if old_capacity > 0 {
        host.free(old_address as Address);
    }
    host.runtime().words_held += capacity - old_capacity;
    Ok(address)
}

/// A capacity between `wanted` and `available`. Doubling makes copies few, and stops short for the sake of other buffers.
fn grown(capacity: u64, wanted: u64, available: u64) -> Option<u64> {
    let sparing = available.saturating_sub(Environment::MAX_ELEMENTS / 16);
    let most = [sparing, available].into_iter().find(|&most| wanted <= most)?;
    Some((2 * capacity).clamp(wanted, most).next_multiple_of(ALIGNMENT as u64))
}

/// The level below `level`, which is made if need be.
///
/// # Safety
/// `level` must be one of the runtime's.
pub(crate) unsafe fn next_level(host: &mut impl Host, level: Address) -> Result<Address, Stop> {
    let memory = host.runtime().memory;
    // SAFETY: these are fields of levels.
    unsafe {
        if memory.read(level, level::NEXT) == 0 {
            let depth = memory.read(level, level::DEPTH) + 1;
            if depth > Environment::MAX_CALL_DEPTH.into() {
                return Err(Stop::TooDeep);
            }
            let words = host.runtime().plan.level_words();
            host.runtime().words_held += words as u64;
            if host.runtime().words_held > Environment::MAX_ELEMENTS {
                return Err(Stop::OutOfMemory);
            }
            let next = new_record(host, words)?;
            memory.write(next, level::DEPTH, depth);
            memory.write(level, level::NEXT, next as u64);
        }
        Ok(memory.read(level, level::NEXT) as Address)
    }
}

#[test]
fn a_stack_reaches_the_limit_in_few_copies() {
    let capacities =
        std::iter::successors(Some(4), |&capacity| grown(capacity, capacity + 1, Environment::MAX_ELEMENTS));
    let large: Vec<u64> = capacities.map(|capacity| capacity >> 24).filter(|&capacity| capacity > 0).collect();
    assert_eq!(large, [1, 2, 4, 8, 15, 16]);
}
