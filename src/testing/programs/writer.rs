//! Fills in templates, and declares data and parameters as they are first needed.

use stanlift_ir::generate::Choices;

use super::data::{Noise, list};
use super::function::Frame;
use super::kind::{self, Datum, Kind};
use super::{Case, grammar};

/// About the most times that any point may be reached in one run.
const MAX_TRIPS: usize = 1500;
/// The greatest size of a dense factorisation.
const MAX_SMALL: usize = 5;
const MAX_DEPTH: usize = 3;

/// One of a program's sizes, which are data.
#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub name: char,
    pub len: usize,
}

/// The sizes that the letters of a template stand for, so far.
#[derive(Default)]
pub struct Letters(Vec<(char, Size)>);

impl Letters {
    pub fn of(sizes: &[Size]) -> Self {
        Self(['n', 'm'].into_iter().zip(sizes.iter().copied()).collect())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Data,
    Parameter,
    Local,
    /// The index of a loop.
    Counter,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: &'static Kind,
    pub sizes: Vec<Size>,
    pub role: Role,
}

/// The text of each block but the model.
#[derive(Default)]
pub struct Blocks {
    pub functions: String,
    pub data: String,
    pub parameters: String,
    pub transformed_parameters: String,
}

pub struct Writer {
    pub choices: Choices,
    pub sizes: [Size; 5],
    pub blocks: Blocks,
    pub globals: Vec<Variable>,
    pub locals: Vec<Variable>,
    pub frame: Frame,
    /// About how many times this point is reached in one run.
    pub trips: usize,
    /// How many productions enclose this point of an expression.
    depth: usize,
    /// How many statements and functions enclose this point.
    pub nesting: usize,
    seed: u64,
    names: usize,
    /// For each of the `N` rows, the row whose data it has.
    originals: Vec<usize>,
    entries: Vec<String>,
}

impl Writer {
    pub fn new([rows, columns, groups]: [usize; 3], seed: u64) -> Self {
        let sizes = [('D', 2), ('K', columns), ('J', groups), ('N', rows), ('U', 1)];
        let mut writer = Self {
            choices: Choices::default(),
            sizes: sizes.map(|(name, len)| Size { name, len }),
            blocks: Blocks::default(),
            globals: Vec::new(),
            locals: Vec::new(),
            frame: Frame::default(),
            trips: 1,
            depth: 0,
            nesting: 0,
            seed,
            names: 1,
            originals: Noise::new(seed, 1).originals(rows),
            entries: Vec::new(),
        };
        sizes.into_iter().for_each(|(name, len)| writer.give("int", &name.to_string(), &len.to_string()));
        writer
    }

    /// The program whose model block has a `statement` for each list of choices.
    pub fn program(mut self, choices: &[Vec<u8>], statement: impl Fn(&mut Self) -> String) -> Case {
        let model = self.scoped(|writer| {
            let statements = choices.iter().map(|choices| {
                writer.choices = Choices::new(choices);
                statement(writer) + "\n"
            });
            statements.collect()
        });
        let Blocks { functions, data, parameters, transformed_parameters } = self.blocks;
        let names = ["functions", "data", "parameters", "transformed parameters", "model"];
        let blocks = names.iter().zip([functions, data, parameters, transformed_parameters, model]);
        let source: String = blocks.map(|(name, body)| format!("{name} {{\n{body}}}\n")).collect();
        Case { source: indented(&source), data: format!("{{{}}}", self.entries.join(",\n ")), seed: self.seed }
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Random numbers that belong to the latest name.
    pub fn noise(&self) -> Noise {
        Noise::new(self.seed, self.names)
    }

    /// Declares a datum.
    pub fn give(&mut self, ty: &str, name: &str, json: &str) {
        self.blocks.data += &format!("{ty} {name};\n");
        self.entries.push(format!("\"{name}\": {json}"));
    }

    pub fn fill(&mut self, template: &str, sizes: &[Size]) -> String {
        self.fill_with(template, &mut Letters::of(sizes))
    }

    /// Fills the holes of a template, and notes the size that it chooses for each letter.
    pub fn fill_with(&mut self, template: &str, letters: &mut Letters) -> String {
        let (trips, mut pieces) = (self.trips, template.split('$'));
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphabetic() && c != '_').unwrap_or(piece.len());
            let (hole, role) = [("_data", Role::Data), ("_parameter", Role::Parameter)]
                .into_iter()
                .find_map(|(suffix, role)| Some((piece[..end].strip_suffix(suffix)?, Some(role))))
                .unwrap_or((&piece[..end], None));
            let (name, sizes) = hole.split_once('_').unwrap_or((hole, ""));
            let sizes: Vec<Size> = sizes.chars().map(|letter| self.size(letter, letters)).collect();
            text += &match name {
                "size" => sizes[0].name.to_string(),
                "call" => self.call(),
                _ if name.starts_with(char::is_uppercase) => self.variable(kind::named(name), &sizes, role),
                _ => self.production(name, &sizes),
            };
            text += &piece[end..];
        }
        self.trips = trips;
        text
    }

    /// The size that a letter stands for.
    pub fn size(&mut self, letter: char, letters: &mut Letters) -> Size {
        let mut known = letters.0.iter().copied().chain(self.sizes.map(|size| (size.name, size)));
        if let Some((_, size)) = known.find(|&(name, _)| name == letter) {
            return size;
        }
        let counters: Vec<Size> =
            self.locals.iter().filter(|it| it.role == Role::Counter).map(|it| it.sizes[0]).collect();
        let most = match letter {
            'k' => MAX_TRIPS / self.trips,
            's' => MAX_SMALL,
            _ => usize::MAX,
        };
        let options = if letter == 'l' && !counters.is_empty() { &counters } else { &self.sizes[..4] };
        let size = self.choices.find(options, |size| size.len <= most).unwrap_or(self.sizes[0]);
        if matches!(letter, 'k' | 's') {
            self.trips *= size.len;
        }
        letters.0.push((letter, size));
        size
    }

    fn production(&mut self, name: &str, sizes: &[Size]) -> String {
        let rule = grammar::named(name);
        let may_branch = self.depth < MAX_DEPTH && self.trips <= MAX_TRIPS && !rule.branches.is_empty();
        let branches = may_branch && self.choices.below(5) > self.depth as i64;
        let template = self.choices.pick(if branches { rule.branches } else { rule.leaves });
        self.depth += usize::from(branches);
        let text = self.fill(template, sizes);
        self.depth -= usize::from(branches);
        text
    }

    /// A variable, which is most often one that exists, and then most often a local one.
    fn variable(&mut self, kind: &'static Kind, sizes: &[Size], role: Option<Role>) -> String {
        let fits =
            |it: &&Variable| it.kind.name == kind.name && it.sizes == sizes && role.is_none_or(|role| it.role == role);
        let scopes = [&self.locals, &self.globals].map(|scope| scope.iter().filter(fits).collect::<Vec<_>>());
        let mut existing = scopes.iter().filter(|scope| !scope.is_empty());
        let chosen =
            existing.find_map(|scope| if self.choices.one_in(6) { None } else { self.choices.find(scope, |_| true) });
        let variable = chosen.cloned().unwrap_or_else(|| self.declare_global(kind, sizes, role));
        self.frame.mention(&variable);
        variable.name
    }

    fn declare_global(&mut self, kind: &'static Kind, sizes: &[Size], role: Option<Role>) -> Variable {
        let is_large = sizes.iter().map(|size| size.len).product::<usize>() > 30;
        let wants_data = kind.parameters.is_empty()
            || role.map_or_else(|| is_large || self.choices.one_in(3), |role| role == Role::Data);
        let (name, role) = if let Some(datum) = kind.datum.as_ref().filter(|_| wants_data) {
            let (name, ty) = (self.name("d"), self.fill(datum.ty, sizes));
            self.give(&ty, &name, &self.json(datum, sizes));
            (name, Role::Data)
        } else {
            let template = self.choices.pick(kind.parameters);
            let (ty, name) = (self.fill(template, sizes), self.name("p"));
            self.blocks.parameters += &format!("{ty} {name};\n");
            (name, Role::Parameter)
        };
        let variable = Variable { name, kind, sizes: sizes.to_vec(), role };
        self.globals.push(variable.clone());
        variable
    }

    fn json(&self, datum: &Datum, sizes: &[Size]) -> String {
        let (mut noise, limit) = (self.noise(), sizes.last().map_or(0, |size| size.len));
        let len = |dimension: usize| if dimension < datum.rank { sizes[dimension].len } else { 1 };
        let columns: Vec<Vec<f64>> = (0..len(1)).map(|_| noise.column(len(0))).collect();
        let elements = |row: usize| columns.iter().map(move |column| (datum.element)(column[row], limit));
        let rows = (0..len(0)).map(|row| if sizes[0].name == 'N' { self.originals[row] } else { row });
        match datum.rank {
            0 => (datum.element)(columns[0][0], limit).to_string(),
            1 => list(rows.flat_map(elements)),
            _ => list(rows.map(|row| list(elements(row)))),
        }
    }
}

fn indented(source: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in source.lines().filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        text += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    text
}
