//! Reads a module's tables and function headers, and then, with every name known, the bodies.
//!
//! The parser infers types and checks none: that is left to the verifier.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::atoms::{is_name, literal};
use super::body::parse_function;
use super::cursor::{Cursor, ParseError, Parsed};
use crate::{FuncId, Function, Module, Table, TableId, Type};

/// A function's signature, and where its body starts.
pub(super) struct Header<'t> {
    pub(super) id: FuncId,
    pub(super) params: Vec<(&'t str, Type)>,
    pub(super) outputs: Vec<(&'t str, Type)>,
    pub(super) results: Vec<Type>,
    pub(super) body: Cursor<'t>,
}

/// What the names at the top level stand for.
#[derive(Default)]
pub(super) struct Items<'t> {
    pub(super) tables: FxHashMap<&'t str, TableId>,
    pub(super) functions: FxHashMap<&'t str, Header<'t>>,
}

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let (mut module, mut items) = (Self::default(), Items::default());
        let mut cursor = Cursor::new(text);
        cursor.skip_separators();
        while !cursor.token.is_empty() {
            if cursor.eat("table") {
                let name = new_name(&mut cursor, &items.tables)?;
                items.tables.insert(name, module.tables.push(table(&mut cursor)?));
            } else if cursor.eat("fn") {
                let name = new_name(&mut cursor, &items.functions)?;
                let id = module.functions.push(Function { name: name.to_owned(), ..Function::default() });
                items.functions.insert(name, header(id, &mut cursor)?);
                skip_body(&mut cursor)?;
            } else {
                return Err(cursor.error("`fn` or `table`"));
            }
            cursor.skip_separators();
        }
        for id in module.functions.keys() {
            let name = std::mem::take(&mut module.functions[id].name);
            let function = parse_function(&items.functions[name.as_str()], &items, &mut module)?;
            module.functions[id] = Function { name, ..function };
        }
        Ok(module)
    }
}

fn new_name<'t, T>(cursor: &mut Cursor<'t>, taken: &FxHashMap<&str, T>) -> Parsed<&'t str> {
    cursor.take("a new name", |token| (is_name(token) && !taken.contains_key(token)).then_some(token))
}

fn table(cursor: &mut Cursor) -> Parsed<Table> {
    cursor.expect(":")?;
    let element = cursor.scalar_type()?;
    cursor.expect("=")?;
    let expected = format!("a constant of type {element}");
    let word = |token| literal(token).filter(|constant| constant.ty() == element).map(|constant| constant.to_bits());
    Ok(Table::new(element, cursor.list("[]", |cursor| cursor.take(&expected, word))?))
}

fn header<'t>(id: FuncId, cursor: &mut Cursor<'t>) -> Parsed<Header<'t>> {
    let declaration = |cursor: &mut Cursor<'t>| {
        let name = cursor.name()?;
        cursor.expect(":")?;
        Ok((name, cursor.ty()?))
    };
    let params = cursor.list("()", declaration)?;
    let outputs = if cursor.eat("mut") { cursor.list("()", declaration)? } else { Vec::new() };
    let results = if cursor.eat("->") { cursor.commas(Cursor::ty)? } else { Vec::new() };
    cursor.expect("{")?;
    Ok(Header { id, params, outputs, results, body: *cursor })
}

fn skip_body(cursor: &mut Cursor) -> Parsed {
    let mut depth = 1_usize;
    while depth > 0 {
        match cursor.advance() {
            "{" => depth += 1,
            "}" => depth -= 1,
            "" => return Err(cursor.error("`}`")),
            _ => {}
        }
    }
    Ok(())
}
