use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretKey;
use crate::model::variable_for;

/// A set of questions with checkable answers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Benchmark {
    /// Names the benchmark in results.
    pub name: String,
    /// Fills in the fields that are left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// A file, `hf://datasets/…` or an object store URL. A file is relative to the manifest, or on
    /// a cluster to the store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Which columns to read. Usual names are found by themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Fields>,
    /// How answers are graded. By default the narrowest grader that fits every answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grader: Option<GraderKind>,
    /// How far a number may be from a gold that is rounded, as a share of the gold: 0.01 is 1%.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The model that the `judge` grader asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Judge>,
    /// What the model is asked. `{question}`, `{choices}` and the name of any column in braces are
    /// filled in. By default the grader's usual instruction is added to the question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// A system message. It comes after the model's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// Questions with their answers, which are given as earlier turns before each item.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// Samples of each item. By default the preset's, or 4.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seeds: Option<u32>,
    /// Uses only the first so many items.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

impl Benchmark {
    /// Its own source, or else its preset's.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref().or(self.preset.map(|preset| preset.defaults().source))
    }

    /// Its own grader, or else its judge, or else its preset's. With none, the file decides.
    pub fn grader(&self) -> Option<GraderKind> {
        let judged = self.judge.as_ref().map(|_| GraderKind::Judge);
        self.grader.or(judged).or(self.preset.map(|preset| preset.defaults().grader))
    }

    /// Whether it reads its preset's own files, which a user cannot mend.
    pub fn is_published(&self) -> bool {
        self.preset.is_some() && self.source.is_none()
    }

    /// Its own fields, with any that its preset's files need.
    pub fn fields(&self) -> Fields {
        let mut fields = self.fields.clone().unwrap_or_default();
        // As in other harnesses, the first of an item's listed answers is the gold.
        if self.is_published() && self.preset == Some(Preset::OlympiadBench) {
            fields.answer.get_or_insert("final_answer.0".into());
        }
        fields
    }

    /// Samples of each item: its own number, or else its preset's, or else 4.
    pub fn seeds(&self) -> u32 {
        self.seeds.or(self.preset.map(|preset| preset.defaults().seeds)).unwrap_or(4)
    }

    /// The most items that it can have, if that is known without reading it.
    pub fn most_items(&self) -> Option<u32> {
        let preset = self.preset.filter(|_| self.is_published());
        preset.map(|preset| preset.defaults().items).into_iter().chain(self.limit).min()
    }
}

/// A question and its answer, shown to the model as an earlier turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Example {
    /// It is put in the prompt as an item's question is.
    pub question: String,
    /// The whole reply, as the model should write one.
    pub answer: String,
}

/// A model that says whether an answer matches its gold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Judge {
    /// The address of a server with OpenAI's chat API, such as `http://judge:8000/v1`.
    pub endpoint: String,
    /// The model's name at that server. Stored verdicts are reused under the same name.
    pub model: String,
    /// The endpoint's API key. `thinkcap run` reads `THINKCAP_JUDGE_API_KEY` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_key: Option<SecretKey>,
}

impl Judge {
    /// The variable that holds the key of a campaign's judges, if they share one endpoint.
    pub const KEY_VARIABLE: &str = "THINKCAP_JUDGE_API_KEY";

    /// The variable that holds the key of one benchmark's judge.
    pub fn key_variable(benchmark: &str) -> String {
        variable_for(Self::KEY_VARIABLE, benchmark)
    }
}

/// What a preset fills in.
struct Defaults {
    source: &'static str,
    grader: GraderKind,
    seeds: u32,
    items: u32,
}

impl Preset {
    fn defaults(self) -> Defaults {
        use GraderKind::{Choice, Code, Integer, Math, Text};
        #[rustfmt::skip]
        let (grader, seeds, items, source) = match self {
            Self::Aime2024 => (Integer, 16, 30, "hf://datasets/HuggingFaceH4/aime_2024/data/train-*"),
            Self::Aime2025 => (Integer, 16, 30, "hf://datasets/MathArena/aime_2025/data/train-*"),
            Self::Math500 => (Math, 4, 500, "hf://datasets/HuggingFaceH4/MATH-500/test.jsonl"),
            Self::GpqaDiamond => (Choice, 8, 198, "hf://datasets/Idavidrein/gpqa/gpqa_diamond.csv"),
            Self::Gsm8k => (Integer, 4, 1319, "hf://datasets/openai/gsm8k/main/test-*"),
            Self::HmmtFeb2025 => (Math, 16, 30, "hf://datasets/MathArena/hmmt_feb_2025/data/train-*"),
            Self::MmluPro => (Choice, 1, 12_032, "hf://datasets/TIGER-Lab/MMLU-Pro/data/test-*"),
            Self::OlympiadBench => (Math, 4, 674, "hf://datasets/Hothan/OlympiadBench/OlympiadBench/OE_TO_maths_en_COMP/OE_TO_maths_en_COMP.parquet"),
            Self::Bbh => (Text, 1, 6511, "hf://datasets/lukaemon/bbh/*/test-00000-of-00001.parquet"),
            Self::HumanEvalPlus => (Code, 8, 164, "hf://datasets/evalplus/humanevalplus/data/test-*"),
            Self::MbppPlus => (Code, 4, 378, "hf://datasets/evalplus/mbppplus/data/test-*"),
            Self::LiveCodeBenchV6 => (Code, 8, 175, "hf://datasets/livecodebench/code_generation_lite/test6.jsonl"),
        };
        Defaults { source, grader, seeds, items }
    }
}

/// A well-known benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Preset {
    #[serde(rename = "aime-2024")]
    Aime2024,
    #[serde(rename = "aime-2025")]
    Aime2025,
    #[serde(rename = "math-500")]
    Math500,
    #[serde(rename = "gpqa-diamond")]
    GpqaDiamond,
    #[serde(rename = "gsm8k")]
    Gsm8k,
    #[serde(rename = "hmmt-feb-2025")]
    HmmtFeb2025,
    #[serde(rename = "mmlu-pro")]
    MmluPro,
    #[serde(rename = "olympiadbench")]
    OlympiadBench,
    #[serde(rename = "bbh")]
    Bbh,
    #[serde(rename = "humaneval-plus")]
    HumanEvalPlus,
    #[serde(rename = "mbpp-plus")]
    MbppPlus,
    #[serde(rename = "livecodebench-v6")]
    LiveCodeBenchV6,
}

/// Column names. `a.0.b` reaches inside a nested value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Fields {
    /// The question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The right answer, or for the `code` grader the tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// Names the item. By default an id column, or else the item's position, which `""` asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Multiple choice: one column that lists the options, or a column for each. `[]` asks the
    /// question without options.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<String>>,
    /// Multiple choice, instead of `choices`: the wrong options, when `answer` is the right one's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrong_answers: Option<Vec<String>>,
    /// How `answer` names one of the `choices`. Needed only where the file could mean either of two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer_form: Option<AnswerForm>,
}

/// An option's `Letter`, its `Text`, or its position counted `FromZero` or `FromOne`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AnswerForm {
    Letter,
    Text,
    FromZero,
    FromOne,
}

/// `integer` compares whole numbers, `math` mathematical values, `choice` option letters and `text`
/// short texts. `code` runs a Python program's tests, and `judge` asks a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GraderKind {
    Integer,
    Math,
    Choice,
    Text,
    Code,
    Judge,
}

impl GraderKind {
    pub fn takes_tolerance(self) -> bool {
        matches!(self, Self::Integer | Self::Math | Self::Text)
    }

    /// Whether grading takes so long that it is a task of its own, which holds no GPU.
    pub fn is_slow(self) -> bool {
        matches!(self, Self::Code | Self::Judge)
    }
}
