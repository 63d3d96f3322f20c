//! A campaign's responses as records, straight from its store.

use anyhow::Result;
use thinkcap_campaign::Pair;
use thinkcap_campaign::records::{Record, Records, Selection};
use thinkcap_store::Rows;

use super::conditions::{Conditions, hashes};

/// The selected pairs, as an export would give them, but for what only `analyze` needs.
pub fn of_campaign(rows: &Rows, selection: &Selection) -> Result<Records> {
    let mut records = Records::default();
    for pair in &rows.pairs {
        let Pair { model, benchmark } = &pair.names;
        if !selection.has_pair(model, benchmark) {
            continue;
        }
        let conditions = Conditions::of(rows.spec, pair);
        let whole = rows.read(pair, |open, rows| {
            let hashes = hashes(open);
            for row in rows {
                let (answer, option) = (row.answer, row.option.map(|option| option.to_string()));
                let (prompt, gold) = hashes[answer.sample as usize];
                records.add(&Record {
                    model,
                    benchmark,
                    item: &open.item.id,
                    sample: answer.sample,
                    budget: row.budget.into(),
                    thinking_tokens: Some(answer.thinking_tokens),
                    hit_cap: Some(answer.hit_cap),
                    correct: row.correct,
                    answered: Some(row.extracted.is_some()),
                    finished: Some(row.finished),
                    answer: option.as_deref().or(row.extracted),
                    answer_tokens: Some(answer.ids.len() as u32),
                    prompt_hash: Some(prompt),
                    gold_hash: Some(gold),
                    grader: Some(&conditions.grader),
                    settings: Some(&conditions.settings),
                    options: pair.benchmark.pin.options,
                    ..Record::default()
                });
            }
            Ok(())
        })?;
        records.mark_whole(model, benchmark, &whole);
    }
    records.sort()?;
    Ok(records)
}
