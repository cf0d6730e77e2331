//! Draws held in memory.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use crate::memory::{product, require_room};
use crate::{Adaptation, Draw, Error, Sink, Stats, Summary, display_name, names};

/// A sink that keeps one chain's output. Clones share the model's columns until one of them takes another draw.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChainDraws {
    stats: Vec<Stats>,
    /// The model's columns, a row for each draw.
    values: Arc<Vec<f64>>,
    adaptation: Adaptation,
    warmup: Option<Box<Self>>,
    rejections: usize,
    first_rejection: Option<String>,
}

impl ChainDraws {
    /// So many empty `chains`, each with room for so many `draws` of so many `columns`, if memory holds them all.
    pub fn with_room(chains: usize, draws: usize, columns: usize) -> Result<Vec<Self>, Error> {
        let width = columns.saturating_add(size_of::<Stats>() / size_of::<f64>());
        require_room("the draws", product([chains, draws, width]))?;
        let empty = |_| {
            let (mut stats, mut values) = (Vec::new(), Vec::new());
            // If another thread has taken the room meanwhile, the draw that needs it gives the error.
            _ = (stats.try_reserve_exact(draws), values.try_reserve_exact(draws * columns));
            Self { stats, values: values.into(), ..Self::default() }
        };
        Ok((0..chains).map(empty).collect())
    }

    /// How the sampler fared on each draw.
    pub fn stats(&self) -> &[Stats] {
        &self.stats
    }

    /// The values of the model's columns in each draw.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        let width = self.values.len().checked_div(self.stats.len()).unwrap_or(0);
        (0..self.stats.len()).map(move |draw| &self.values[draw * width..][..width])
    }

    /// The draws of warmup, if any were saved.
    pub fn warmup(&self) -> Option<&Self> {
        self.warmup.as_deref()
    }

    /// What warmup learned.
    pub fn adaptation(&self) -> &Adaptation {
        &self.adaptation
    }

    /// How many draws had their generated quantities rejected, and why the first did; `None` if there were none.
    pub fn rejections(&self) -> Option<(usize, &str)> {
        self.first_rejection.as_deref().map(|message| (self.rejections, message))
    }

    /// The same chain with only these columns.
    fn narrowed(&self, columns: &[usize]) -> Self {
        let mut values = Vec::with_capacity(self.stats.len() * columns.len());
        self.rows().for_each(|row| values.extend(columns.iter().map(|&index| row[index])));
        let warmup = self.warmup().map(|warmup| warmup.narrowed(columns).into());
        Self { values: values.into(), warmup, ..self.clone() }
    }

    fn column(&self, column: Column) -> impl Iterator<Item = f64> {
        self.rows().zip(&self.stats).map(move |(row, stats)| match column {
            Column::Sampler(index) => stats.values()[index],
            Column::Model(index) => row[index],
        })
    }
}

impl Sink for ChainDraws {
    fn warmup_draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        self.warmup.get_or_insert_default().draw(draw)
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> io::Result<()> {
        self.adaptation.clone_from(adaptation);
        Ok(())
    }

    fn draw(&mut self, draw: &Draw<'_>) -> io::Result<()> {
        let values = Arc::make_mut(&mut self.values);
        values.try_reserve(draw.values.len())?;
        self.stats.try_reserve(1)?;
        values.extend_from_slice(draw.values);
        self.stats.push(draw.stats);
        if let Some(message) = draw.rejection {
            self.rejections += 1;
            self.first_rejection.get_or_insert_with(|| message.to_owned());
        }
        Ok(())
    }
}

/// An index into [`Stats::COLUMNS`], or into the model's columns.
#[derive(Clone, Copy)]
enum Column {
    Sampler(usize),
    Model(usize),
}

/// A name that is none of a fit's variables or columns.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the fit has no variable or element called {0}")]
pub struct NoColumn(pub String);

/// The draws of all chains, by name.
///
/// A name is one of the model's columns, spelled `theta[1,2]` or `theta.1.2`, or one of [`Stats::COLUMNS`].
#[derive(Clone, Debug)]
pub struct Draws {
    columns: Vec<String>,
    chains: Vec<ChainDraws>,
    /// The place of each column by both its spellings, once one has been asked for.
    places: OnceLock<HashMap<String, usize>>,
}

impl PartialEq for Draws {
    fn eq(&self, other: &Self) -> bool {
        self.columns == other.columns && self.chains == other.chains
    }
}

impl Draws {
    /// Gathers chains, whose rows must have a value for each of `columns`.
    pub fn new(columns: Vec<String>, chains: Vec<ChainDraws>) -> Self {
        Self { columns, chains, places: OnceLock::new() }
    }

    /// The names of the model's columns, spelled as in Stan CSV.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Each chain's output.
    pub fn chains(&self) -> &[ChainDraws] {
        &self.chains
    }

    /// Empty chains [with room](ChainDraws::with_room) for so many `columns` at each of these draws.
    pub fn room_alike(&self, columns: usize) -> Result<Vec<ChainDraws>, Error> {
        let longest = self.chains.iter().map(|chain| chain.stats.len()).max().unwrap_or(0);
        ChainDraws::with_room(self.chains.len(), longest, columns)
    }

    /// The place of a name among the [`columns`](Self::columns).
    pub fn position(&self, name: &str) -> Option<usize> {
        let spellings = |(place, column): (usize, &String)| [(display_name(column), place), (column.clone(), place)];
        // In reverse, so that the first of two columns with one name has the last word.
        let index = || self.columns.iter().enumerate().rev().flat_map(spellings).collect();
        self.places.get_or_init(index).get(name).copied()
    }

    /// All draws of one column, chain after chain.
    pub fn get(&self, name: &str) -> Option<Vec<f64>> {
        self.by_chain(name).map(|chains| chains.concat())
    }

    /// Each chain's draws of one column.
    pub fn by_chain(&self, name: &str) -> Option<Vec<Vec<f64>>> {
        let column = self.find(name)?;
        Some(self.chains.iter().map(|chain| chain.column(column).collect()).collect())
    }

    /// The same chains with only these variables, or elements of them.
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Self, NoColumn> {
        let mut is_chosen = vec![false; self.columns.len()];
        for name in names.iter().map(|name| name.as_ref().replace(' ', "")) {
            let elements = || (0..self.columns.len()).filter(|&k| names::variable(&self.columns[k]) == name);
            match self.find(&name) {
                Some(Column::Model(index)) => is_chosen[index] = true,
                None if elements().next().is_none() => return Err(NoColumn(name)),
                _ => elements().for_each(|index| is_chosen[index] = true),
            }
        }
        let chosen: Vec<usize> = (0..self.columns.len()).filter(|&index| is_chosen[index]).collect();
        let columns = chosen.iter().map(|&index| self.columns[index].clone()).collect();
        Ok(Self::new(columns, self.chains.iter().map(|chain| chain.narrowed(&chosen)).collect()))
    }

    /// Summarises every column, on the calling thread.
    pub fn summary(&self) -> Summary {
        Summary::new(self)
    }

    fn find(&self, name: &str) -> Option<Column> {
        let of_sampler = Stats::COLUMNS.iter().position(|&column| column == name).map(Column::Sampler);
        of_sampler.or_else(|| self.position(name).map(Column::Model))
    }
}
