//! A fit as Stan CSV files.

use std::io;
use std::time::Duration;

use stanlift::sampler::{ChainDraws, CsvFile, CsvWriter, Sink, Stats};
use stanlift::{Draws, Settings};

use super::shape::Variable;
use super::{CHAIN, Fit, Header, Run, Source, is_own};
use crate::{Error, ErrorKind, Value};

impl Fit {
    /// The text of each file, by name: those of every chain, or `only` of the one at this place in the fit.
    pub(crate) fn to_csv(&self, only: Option<usize>) -> Result<Vec<(String, Value)>, Error> {
        let mut files = self.run().mode.as_ref().map_or(Ok(Vec::new()), |mode| mode.to_csv(only))?;
        let chains = self.run().headers.iter().zip(self.draws().chains()).enumerate();
        for (_, (header, chain)) in chains.filter(|&(place, _)| only.is_none_or(|only| only == place)) {
            let Header { stem, json, .. } = header;
            let bytes = self.write(header, chain).map_err(|cause| Error::new(ErrorKind::Run, cause))?;
            let text = String::from_utf8(bytes).expect("the writer writes text");
            files.extend([(format!("{stem}.csv"), text.into()), (format!("{stem}_config.json"), json.into())]);
            if !chain.adaptation().inverse_metric.is_empty() {
                files.push((format!("{stem}_metric.json"), chain.adaptation().json().into()));
            }
        }
        Ok(files)
    }

    fn write(&self, header: &Header, chain: &ChainDraws) -> io::Result<Vec<u8>> {
        let (statistics, columns) = (&self.run().statistics, self.draws().columns());
        let of_model = || (0..columns.len()).filter(|&column| !is_own(&columns[column]));
        let names: Vec<_> = statistics.iter().chain(of_model().map(|column| &columns[column])).cloned().collect();
        let sources = statistics.iter().filter_map(|name| self.source(name)).chain(of_model().map(Source::Column));
        let (sources, mut values) = (Vec::from_iter(sources), Vec::new());
        let mut write_rows = |writer: &mut CsvWriter<_>, part: &ChainDraws| {
            part.stats().iter().map(Stats::values).zip(part.rows()).try_for_each(|(stats, row)| {
                values.clear();
                values.extend(sources.iter().map(|&source| match source {
                    Source::Sampler(index) => stats[index],
                    Source::Column(index) => row[index],
                }));
                writer.row(&[], &values)
            })
        };
        let mut writer = CsvWriter::after(Vec::new(), &header.comments, &[], &names)?;
        self.run().remarks.iter().try_for_each(|remark| writer.comment(remark))?;
        if !self.run().first_row.is_empty() {
            writer.row(&[], &self.run().first_row)?;
        }
        chain.warmup().map_or(Ok(()), |warmup| write_rows(&mut writer, warmup))?;
        if header.stem.starts_with(CHAIN) {
            writer.adapted(chain.adaptation())?;
        }
        write_rows(&mut writer, chain)?;
        // Readers look for these lines, but there is no clock here.
        writer.finish(&[("Warm-up", Duration::ZERO), ("Sampling", Duration::ZERO)])
    }

    /// Gathers the chains of some files.
    pub(crate) fn from_csv(files: Vec<CsvFile>) -> Result<Self, Error> {
        let mut warnings: Vec<_> = files.iter().filter_map(CsvFile::warning).collect();
        let draws = Draws::from_csv(files).map_err(Error::data)?;
        let chains: Vec<_> = draws.chains().iter().filter(|chain| !chain.stats().is_empty()).cloned().collect();
        if chains.is_empty() {
            return Err(Error::data("the files hold no draws from after warmup"));
        }
        let draws = Draws::new(draws.columns().to_vec(), chains);
        warnings.extend(unequal_lengths(&draws));
        let header =
            |(number, settings): (usize, Settings)| Header::of_chain("model", settings.arguments(0), 0, number);
        let own = draws.columns().iter().filter(|column| is_own(column)).cloned();
        let run = Run {
            method: "csv".to_owned(),
            statistics: Stats::COLUMNS.map(String::from).into_iter().chain(own).collect(),
            headers: Settings::describing_each(&draws).enumerate().map(header).collect(),
            warnings,
            ..Run::default()
        };
        let variables = Variable::spelled_by(draws.columns());
        Ok(Self::new(draws, variables, run))
    }
}

/// A warning, if some chains are longer than others.
pub fn unequal_lengths(draws: &Draws) -> Option<String> {
    let lengths: Vec<_> = draws.chains().iter().map(|chain| chain.stats().len()).collect();
    let shortest = lengths.iter().min().filter(|&shortest| Some(shortest) != lengths.iter().max())?;
    Some(format!("the chains have {lengths:?} draws; arrays and estimates use the first {shortest} of each"))
}
