//! The freeze: forecasts, rule and calls, written once as canonical JSON and hashed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::forecast::PairForecast;
use crate::methods::Methods;
use crate::survival::Constants;
use crate::{Design, Evidence, Summary, hash_json, sha256_of};

/// Raise it when the document's fields change. Every earlier format must stay readable.
const FORMAT_VERSION: u32 = 2;
const GRADER_VERSION: &str = "graderVersion";

/// Why a freeze cannot be made or trusted.
#[derive(Debug, thiserror::Error)]
pub enum FreezeError {
    #[error("{model} on {benchmark} has no whole cell at the probe budget {budget}")]
    MissingCell { model: String, benchmark: String, budget: u32 },
    #[error("a forecast needs a probe budget above 0")]
    NoProbe,
    #[error("the freeze has been changed: its SHA-256 is {found}, not {expected}")]
    Changed { expected: String, found: String },
    #[error(
        "the freeze has format version {0}, and this thinkcap reads up to {FORMAT_VERSION}; upgrade it"
    )]
    Version(u32),
    #[error("the freeze is not a valid document: {0}")]
    Malformed(#[from] serde_json::Error),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format_version: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    format_version: u32,
    inputs: Value,
    design: Design,
    /// Absent in format 1, whose methods are all at version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    methods: Option<Methods>,
    /// The survival forecast's. They are kept as a record, and never computed with again.
    constants: Value,
    /// Ordered by model, then benchmark.
    pairs: Vec<PairForecast>,
}

/// A freeze whose bytes match its hash. There is no other way to hold one.
#[derive(Clone, Debug, PartialEq)]
pub struct Freeze {
    document: Document,
    bytes: Vec<u8>,
    sha256: String,
}

impl Freeze {
    /// Fits, screens and calls every pair from its probe cells alone. `inputs` is kept as it is.
    pub fn make(design: &Design, inputs: Value, pairs: &[Evidence]) -> Result<Self, FreezeError> {
        Self::with_constants(design, Constants::default(), inputs, pairs)
    }

    /// The same with other constants, which a backtest fits with a model left out.
    pub fn with_constants(
        design: &Design,
        constants: Constants,
        inputs: Value,
        pairs: &[Evidence],
    ) -> Result<Self, FreezeError> {
        let pairs = pairs.iter().map(|pair| PairForecast::make(design, pair, &constants));
        Self::seal(design, constants, inputs, pairs.collect::<Result<_, _>>()?)
    }

    pub(crate) fn seal(
        design: &Design,
        constants: Constants,
        inputs: Value,
        mut pairs: Vec<PairForecast>,
    ) -> Result<Self, FreezeError> {
        pairs.sort_by(|a, b| (&a.model, &a.benchmark).cmp(&(&b.model, &b.benchmark)));
        Self::write(&Document {
            format_version: FORMAT_VERSION,
            inputs,
            design: design.clone(),
            methods: Some(Methods::CURRENT),
            constants: serde_json::to_value(constants)?,
            pairs,
        })
    }

    fn write(document: &Document) -> Result<Self, FreezeError> {
        let bytes = serde_json_canonicalizer::to_vec(document)?;
        // Reading it back makes the maker see exactly what every later reader will.
        Self::open(&bytes, &sha256_of(&bytes))
    }

    /// This freeze made again from the same probe, to be compared with it. What an earlier method
    /// produced cannot be computed again, and is copied.
    pub fn remake(
        &self,
        design: &Design,
        mut inputs: Value,
        pairs: &[Evidence],
    ) -> Result<Self, FreezeError> {
        inputs[GRADER_VERSION] = self.grader_version().into();
        let (old, mut new) = (&self.document, Self::make(design, inputs, pairs)?.document);
        (new.format_version, new.methods) = (old.format_version, old.methods);
        if self.methods().survival != Methods::CURRENT.survival {
            new.constants = old.constants.clone();
        }
        for (new, old) in new.pairs.iter_mut().zip(&old.pairs) {
            self.methods().copy_outdated(old, new);
        }
        Self::write(&new)
    }

    /// Reads a stored freeze, if it has the hash that it should.
    pub fn open(bytes: &[u8], sha256: &str) -> Result<Self, FreezeError> {
        let found = sha256_of(bytes);
        if found != sha256 {
            return Err(FreezeError::Changed { expected: sha256.to_owned(), found });
        }
        let Header { format_version } = serde_json::from_slice(bytes)?;
        if !(1..=FORMAT_VERSION).contains(&format_version) {
            return Err(FreezeError::Version(format_version));
        }
        let document: Document = serde_json::from_slice(bytes)?;
        if document.pairs.iter().any(|pair| pair.probe.is_empty()) {
            return Err(FreezeError::NoProbe);
        }
        Ok(Self { document, bytes: bytes.to_vec(), sha256: found })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub fn inputs(&self) -> &Value {
        &self.document.inputs
    }

    /// Whether it was made from this experiment, these models and these benchmarks.
    pub(crate) fn rests_on(&self, inputs: &Value) -> bool {
        let mut inputs = inputs.clone();
        inputs[GRADER_VERSION] = self.grader_version().into();
        hash_json(&inputs) == hash_json(self.inputs())
    }

    /// The version of the graders that graded its probe. A freeze of imported records has none.
    pub fn grader_version(&self) -> Option<u32> {
        self.inputs()[GRADER_VERSION].as_u64()?.try_into().ok()
    }

    /// Whether its probe was checked for a broken measurement. The first release's was not, and such
    /// a campaign goes on to its end as it began.
    pub fn counts_defects(&self) -> bool {
        self.pairs().iter().any(|pair| pair.top().1.defects().is_some())
    }

    pub fn methods(&self) -> Methods {
        self.document.methods.unwrap_or(Methods::FIRST)
    }

    pub fn design(&self) -> &Design {
        &self.document.design
    }

    /// The probe summaries that a pair's forecasts rest on.
    pub fn probe(&self, model: &str, benchmark: &str) -> Option<&BTreeMap<u32, Summary>> {
        self.pair(model, benchmark).map(|pair| &pair.probe)
    }

    /// Whether nothing beyond the pair's probe top was in the store when it was frozen.
    pub fn blind(&self, model: &str, benchmark: &str) -> bool {
        self.pair(model, benchmark).is_some_and(|pair| pair.blind)
    }

    /// A pair's frozen forecasts, with its probe as the evidence has it. That differs from the
    /// frozen probe once newer graders have graded it, and all gains are measured from it.
    pub(crate) fn regraded(&self, known: &Evidence) -> Option<Cow<'_, PairForecast>> {
        let mut pair = Cow::Borrowed(self.pair(&known.model, &known.benchmark)?);
        let probe =
            pair.probe.keys().map(|&budget| Some((budget, known.cells.get(&budget)?.clone())));
        if let Some(probe) =
            probe.collect::<Option<BTreeMap<_, _>>>().filter(|probe| *probe != pair.probe)
        {
            pair.to_mut().probe = probe;
        }
        Some(pair)
    }

    pub(crate) fn pairs(&self) -> &[PairForecast] {
        &self.document.pairs
    }

    pub(crate) fn pair(&self, model: &str, benchmark: &str) -> Option<&PairForecast> {
        let found = self.pairs().binary_search_by_key(&(model, benchmark), |pair| {
            (pair.model.as_str(), pair.benchmark.as_str())
        });
        found.ok().map(|index| &self.pairs()[index])
    }
}
