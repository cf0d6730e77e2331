//! The parts of a module that its functions' builders share.

use std::cell::RefCell;
use std::rc::Rc;

use crate::{FuncId, Function, Message, MessageId, Module, Remark, Table, TableId};

/// A module under construction. Clones refer to the same module.
#[derive(Clone, Default)]
pub struct ModuleBuilder(Rc<RefCell<Module>>);

impl ModuleBuilder {
    /// Goes on building an existing module.
    pub fn new(module: Module) -> Self {
        Self(Rc::new(RefCell::new(module)))
    }

    /// Reserves an id for a function, so that it can be called before it is defined. The first is the entry point.
    pub fn declare_function(&self) -> FuncId {
        self.0.borrow_mut().functions.push(Function::default())
    }

    /// Sets or replaces the function with this id.
    pub fn define_function(&self, id: FuncId, function: Function) {
        self.0.borrow_mut().functions[id] = function;
    }

    /// Adds a table to the constant pool.
    pub fn add_table(&self, table: Table) -> TableId {
        self.0.borrow_mut().tables.push(table)
    }

    /// A table of the constant pool.
    pub fn table(&self, id: TableId) -> Table {
        self.0.borrow().tables[id].clone()
    }

    /// Adds a message.
    pub fn add_message(&self, message: Message) -> MessageId {
        self.0.borrow_mut().messages.push(message)
    }

    /// Adds a remark.
    pub(super) fn add_remark(&self, remark: Remark) {
        self.0.borrow_mut().remarks.push(remark);
    }

    /// Takes the module as it stands.
    pub fn finish(self) -> Module {
        self.0.take()
    }
}
