//! The parameter store: a safetensors file of all that a run needs to go on. `docs/variational.md` gives its layout.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use super::schedule::Schedule;
use super::{Objective, StoreError, Svi, SviError, SviSettings, zeros};

/// Raise it with any change that an earlier release would misread, and go on reading the earlier versions. What a
/// guide's parameters mean, their units included, is part of the format.
const VERSION: u64 = 1;
/// The only key of the metadata, since several would be written in random order.
const METADATA: &str = "stanlift_svi";

/// How the names of the engine's own tensors begin, which no block's name does.
const OWN: &str = "svi/";
const FRAME: &str = "svi/frame";
const ITERATE: &str = "svi/iterate";
const FIRST_MOMENT: &str = "svi/first_moment";
const SECOND_MOMENT: &str = "svi/second_moment";
const TRACE: &str = "svi/elbo";
const COUNTERS: &str = "svi/counters";
/// The CRC-32 of all that comes before. As the tensor of the narrowest type, it is the file's last four bytes.
const CHECKSUM: &str = "svi/checksum";

impl<'a> Svi<'a> {
    /// The run as a safetensors file, to [`resume`](Self::resume).
    pub fn store(&mut self) -> Vec<u8> {
        let floats = |name: &str, shape: Vec<usize>, values: &[f64]| {
            (name.to_owned(), Dtype::F64, shape, values.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<u8>>())
        };
        let vector = |name, values: &[f64]| floats(name, vec![values.len()], values);
        let blocks = self.parameters().into_iter().map(|(block, values)| floats(&block.name, block.shape, values));
        let mut tensors: Vec<_> = blocks.collect();
        if self.averaged > 0 {
            tensors.push(vector(ITERATE, self.objective.parameters_and_gradient().0));
        }
        let counters = self.counters().map(|count| (count as u64).to_le_bytes());
        tensors.extend([
            vector(FRAME, self.objective.frame()),
            vector(FIRST_MOMENT, &self.moments.first),
            vector(SECOND_MOMENT, &self.moments.second),
            vector(TRACE, &self.trace),
            (COUNTERS.to_owned(), Dtype::U64, vec![counters.len()], counters.concat()),
            (CHECKSUM.to_owned(), Dtype::U32, Vec::new(), vec![0; 4]),
        ]);
        let views = tensors.iter().map(|(name, dtype, shape, bytes)| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("each shape fits its bytes"))
        });
        let about = json!({ "version": VERSION, "guide": self.objective.name() }).to_string();
        let metadata = HashMap::from([(METADATA.to_owned(), about)]);
        let mut file = safetensors::serialize(views, Some(metadata)).expect("the tensors are valid");
        let (contents, checksum) = file.split_last_chunk_mut().expect("the checksum is last");
        *checksum = crc32fast::hash(contents).to_le_bytes();
        file
    }

    /// Takes up a [stored](Self::store) run. With the same objective and settings, it goes on as if never stopped.
    ///
    /// The objective may have other data, if its parameters have the same names and sizes.
    pub fn resume(
        objective: Box<dyn Objective + Send + 'a>,
        settings: &SviSettings,
        store: &[u8],
    ) -> Result<Self, SviError> {
        let mut svi = Self::uninitialised(objective, settings)?;
        let store = Store::open(store, svi.objective.name())?;
        store.read_parameters(svi.objective.as_mut())?;
        store.read_vector(FRAME, svi.objective.frame())?;
        store.read_vector(FIRST_MOMENT, &mut svi.moments.first)?;
        store.read_vector(SECOND_MOMENT, &mut svi.moments.second)?;
        svi.trace = zeros(store.tensor(TRACE)?.data().len() / size_of::<f64>())?;
        store.read_vector(TRACE, &mut svi.trace)?;
        svi.set_counters(store.counters()?)?;
        if svi.averaged > 0 {
            svi.average = zeros(svi.moments.first.len())?;
            store.read_vector(ITERATE, &mut svi.average)?;
            svi.exchange_with_average();
        }
        Ok(svi)
    }

    fn counters(&self) -> Counters {
        let Schedule { previous_start, start, chunk, cuts, follows_cut, has_converged } = self.schedule;
        [
            self.moments.count,
            self.averaged,
            previous_start,
            start,
            chunk,
            cuts,
            follows_cut.into(),
            has_converged.into(),
        ]
    }

    fn set_counters(&mut self, counters: Counters) -> Result<(), StoreError> {
        let [count, averaged, previous_start, start, chunk, cuts, follows_cut, has_converged] = counters;
        let steps = self.trace.len();
        if count.max(averaged).max(start).max(cuts) > steps || previous_start > start || chunk == 0 {
            return Err(StoreError::Damaged);
        }
        let (follows_cut, has_converged) = (follows_cut != 0, has_converged != 0);
        self.schedule = Schedule { previous_start, start, chunk, cuts, follows_cut, has_converged };
        (self.moments.count, self.averaged) = (count, averaged);
        Ok(())
    }
}

type Counters = [usize; 8];

/// A file that is known to be whole, and to hold the right kind of guide.
struct Store<'a>(SafeTensors<'a>);

impl<'a> Store<'a> {
    fn open(file: &'a [u8], guide: &str) -> Result<Self, StoreError> {
        let unreadable = |cause: safetensors::SafeTensorError| StoreError::Unreadable(cause.to_string());
        let (_, header) = SafeTensors::read_metadata(file).map_err(unreadable)?;
        let about = header.metadata().as_ref().and_then(|it| it.get(METADATA)).ok_or(StoreError::Foreign)?;
        let about: Value = serde_json::from_str(about).map_err(|_| StoreError::Damaged)?;
        match about["version"].as_u64().ok_or(StoreError::Damaged)? {
            VERSION => {}
            version => return Err(StoreError::Version(version)),
        }
        if file.split_last_chunk().is_none_or(|(contents, sum)| crc32fast::hash(contents).to_le_bytes() != *sum) {
            return Err(StoreError::Damaged);
        }
        match about["guide"].as_str().ok_or(StoreError::Damaged)? {
            stored if stored == guide => SafeTensors::deserialize(file).map(Self).map_err(unreadable),
            stored => Err(StoreError::Guide { stored: stored.to_owned(), wanted: guide.to_owned() }),
        }
    }

    fn tensor(&self, name: &str) -> Result<TensorView<'a>, StoreError> {
        self.0.tensor(name).map_err(|_| StoreError::Missing(name.to_owned()))
    }

    /// The elements of a tensor that must have this type, which is eight bytes wide, and this shape.
    fn words(&self, name: &str, dtype: Dtype, shape: &[usize]) -> Result<&'a [[u8; 8]], StoreError> {
        let tensor = self.tensor(name)?;
        if tensor.shape() != shape {
            let (stored, wanted) = (tensor.shape().to_vec(), shape.to_vec());
            return Err(StoreError::Shape { name: name.to_owned(), stored, wanted });
        }
        if tensor.dtype() == dtype { Ok(tensor.data().as_chunks().0) } else { Err(StoreError::Damaged) }
    }

    fn read(&self, name: &str, shape: &[usize], values: &mut [f64]) -> Result<(), StoreError> {
        let words = self.words(name, Dtype::F64, shape)?;
        values.iter_mut().zip(words).for_each(|(value, word)| *value = f64::from_le_bytes(*word));
        Ok(())
    }

    fn read_vector(&self, name: &str, values: &mut [f64]) -> Result<(), StoreError> {
        self.read(name, &[values.len()], values)
    }

    fn read_parameters(&self, objective: &mut dyn Objective) -> Result<(), StoreError> {
        let blocks = objective.blocks().to_vec();
        let (mut rest, _) = objective.parameters_and_gradient();
        for block in &blocks {
            let values = rest.split_off_mut(..block.size()).expect("the blocks are the parameters");
            self.read(&block.name, &block.shape, values)?;
        }
        let is_surplus = |name: &&str| !name.starts_with(OWN) && blocks.iter().all(|block| block.name != *name);
        self.0.names().into_iter().filter(is_surplus).min().map_or(Ok(()), |name| Err(StoreError::Surplus(name.into())))
    }

    fn counters(&self) -> Result<Counters, StoreError> {
        let mut counters = Counters::default();
        let words = self.words(COUNTERS, Dtype::U64, &[counters.len()])?;
        for (counter, word) in counters.iter_mut().zip(words) {
            *counter = u64::from_le_bytes(*word).try_into().map_err(|_| StoreError::Damaged)?;
        }
        Ok(counters)
    }
}
