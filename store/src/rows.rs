//! A campaign's records as rows.

use thinkcap_campaign::{Design, Pair, Response};
use thinkcap_crds::{CampaignSpec, CampaignStatus};

use crate::losses::Losses;
use crate::tokenizer::decode;
use crate::{CampaignStore, PairRecords, Shard, Summaries};

/// One response.
pub struct Row<'a> {
    pub pair: &'a Pair,
    pub item: &'a str,
    pub budget: u32,
    pub response: Response,
    /// The store holds every response of this row's cell.
    pub whole: bool,
    /// `None` before the freeze.
    pub blind: Option<bool>,
    /// The freeze's hash, which fixes the scout's order.
    pub freeze: Option<&'a str>,
    /// How many choices the benchmark's items have.
    pub options: Option<u32>,
    pub texts: Option<Texts<'a>>,
}

/// What was asked and said.
pub struct Texts<'a> {
    pub prompt: &'a str,
    pub gold: &'a str,
    pub thinking: String,
    pub answer: &'a str,
    pub extracted: Option<&'a str>,
}

/// Passes on every graded response that the store holds at the campaign's budgets. It fails before
/// the first if records are gone that the freeze or the status has counted.
pub fn each_row(
    store: &CampaignStore,
    spec: &CampaignSpec,
    status: Option<&CampaignStatus>,
    with_texts: bool,
    mut take: impl FnMut(Row) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let freeze = store.freeze_of(status)?;
    let mut pairs = Vec::new();
    for names in Pair::all(spec) {
        let pair = PairRecords::open(store, spec, &names)?;
        let mut found = Summaries::new(Design::of(spec), pair.grader_version, spec.budgets.all());
        let mut losses = Losses::new(&pair, spec, freeze.as_ref(), status);
        for open in pair.read(Shard::ALL)? {
            let open = open?;
            found.add(&pair, &open);
            losses.add(&open);
        }
        losses.check()?;
        pairs.push((names, pair, found));
    }
    for (names, pair, found) in pairs {
        let tokenizer =
            with_texts.then(|| store.tokenizer(&pair.model.tokenizer_file)).transpose()?;
        for open in pair.read(Shard::ALL)? {
            let open = open?;
            for (sample, budget) in itertools::iproduct!(pair.samples(), spec.budgets.all()) {
                let graded =
                    pair.response(&open, sample, budget).zip(pair.answer(&open, sample, budget));
                let Some((response, answer)) = graded else { continue };
                let grade = pair.stored_grade(pair.grader_version, &open, answer);
                let question = &open.questions[sample as usize];
                let trace = open.records.trace(answer.trace);
                let thinking = trace.get(..answer.thinking_tokens as usize).unwrap_or(trace);
                let thinking = tokenizer.as_ref().map(|tokenizer| decode(tokenizer, thinking));
                take(Row {
                    pair: &names,
                    item: &open.item.id,
                    budget,
                    response,
                    whole: found.cells[&budget].is_some(),
                    blind: freeze
                        .as_ref()
                        .map(|freeze| freeze.blind(&names.model, &names.benchmark)),
                    freeze: freeze.as_ref().map(|freeze| freeze.sha256()),
                    options: pair.benchmark.pin.options,
                    texts: thinking.transpose()?.map(|thinking| Texts {
                        prompt: &question.prompt,
                        gold: &question.gold,
                        thinking,
                        answer: &answer.text,
                        extracted: grade.and_then(|grade| grade.extracted.as_deref()),
                    }),
                })?;
            }
        }
    }
    Ok(())
}
