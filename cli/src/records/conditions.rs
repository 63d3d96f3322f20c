//! How responses were asked and graded, in a form short enough for a column. `compare` holds one
//! side's against the other's.

use itertools::Itertools;
use serde_json::{Value, json};
use thinkcap_campaign::experiment;
use thinkcap_crds::CampaignSpec;
use thinkcap_store::records::Key;
use thinkcap_store::{OpenItem, PairRecords};

/// A longer value is given as its hash.
const VALUE_BYTES: usize = 24;

/// Tells two texts apart. It is a number, which a spreadsheet leaves as it is.
pub fn text_hash(text: &str) -> u32 {
    Key::of(&[text.trim().as_bytes()]).0 as u32
}

/// The same for `025` as for a worked solution that ends in `#### 25`.
pub fn gold_hash(gold: &str) -> u32 {
    text_hash(thinkcap_graders::gold_answer(gold).trim().trim_start_matches('0'))
}

/// The hashes of what each of an item's samples was asked, and of its gold.
pub fn hashes(open: &OpenItem) -> Vec<(u32, u32)> {
    let alike = open.questions.chunk_by(|a, b| a == b);
    let hashes = alike.map(|same| ((text_hash(&same[0].whole()), gold_hash(&same[0].gold)), same));
    hashes.flat_map(|(hashes, same)| std::iter::repeat_n(hashes, same.len())).collect()
}

/// Settings as `NAME=VALUE`, with spaces between them.
pub fn settings<'a>(values: impl IntoIterator<Item = (&'a str, Value)>) -> String {
    let set = values.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| {
        let text = match value {
            Value::String(text) => text,
            Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
            other => other.to_string(),
        };
        match text.len() > VALUE_BYTES || text.contains(char::is_whitespace) {
            true => format!("{name}=#{}", text_hash(&text)),
            false => format!("{name}={text}"),
        }
    });
    set.sorted().join(" ")
}

/// How one of a campaign's pairs was asked, apart from its prompts, and how it was graded.
pub struct Conditions {
    pub settings: String,
    pub grader: String,
}

impl Conditions {
    pub fn of(spec: &CampaignSpec, pair: &PairRecords) -> Self {
        let experiment = experiment(spec);
        let named = |list: &str, name: &str| {
            let mut entries = experiment[list].as_array().into_iter().flatten();
            entries.find(|entry| entry["name"] == name).cloned().unwrap_or_default()
        };
        let mut model = named("models", &pair.names.model);
        // The experiment lacks the settings that came from the model's own files.
        if let Some(sampling) = pair.model.pin.sampling {
            model["sampling"] = json!(sampling);
        }
        let benchmark = named("benchmarks", &pair.names.benchmark);
        let members = |part: &str| model[part].as_object().into_iter().flatten();
        let of_model = ["sampling", "thinking", "templateArgs"].into_iter().flat_map(members);
        let others = [
            ("answerTokens", json!(spec.budgets.answer_tokens)),
            ("engine", model["engine"].clone()),
            ("system", model["system"].clone()),
            ("benchmarkSystem", benchmark["system"].clone()),
            ("examples", benchmark["examples"].clone()),
        ];
        let grading = settings([
            ("version", json!(pair.grader_version)),
            ("tolerance", benchmark["tolerance"].clone()),
            ("judge", benchmark["judge"]["model"].clone()),
        ]);
        let kind = json!(pair.benchmark.grader);
        Self {
            settings: settings(of_model.map(|(key, value)| (&**key, value.clone())).chain(others)),
            grader: format!("{} {grading}", kind.as_str().unwrap_or_default()),
        }
    }
}
