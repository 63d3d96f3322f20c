//! What a worker checks of a server, and which key it sends there.

use thinkcap_crds::{CampaignSpec, Model};
use thinkcap_engine::Token;
use thinkcap_error::permanent;
use thinkcap_inputs::Item;

use crate::EngineNeeds;

/// Ordinary text with digits, spaces and mathematics, on which tokenizers tend to differ.
const SAMPLE_TEXT: &str =
    "Find 12345 + x^2, if  x = \\frac{7}{2}.\n\nLet's think: 3.5 squared is 12.25";
const ONLY_KEY: &str = "THINKCAP_API_KEY";

/// A text and our ids for it. Related models split words alike and differ only in the ids of their
/// markers, so it is a whole prompt with the forced close.
pub fn sample(needs: &EngineNeeds) -> anyhow::Result<(String, Vec<Token>)> {
    let question = Item::new(String::new(), SAMPLE_TEXT.into(), String::new()).ask(0, 0);
    let text = needs.format.prompt(needs.text, &question)?.0
        + &needs.text.decode(&needs.format.markers.forced)?;
    needs.text.encode(&text).map(|ids| (text, ids))
}

/// We send ids, so it does not matter how a server splits text, and some drop its spaces. It matters
/// that its ids mean what ours do.
pub fn check_vocabulary(
    needs: &EngineNeeds,
    ours: &[Token],
    theirs: &[Token],
) -> anyhow::Result<()> {
    let visible =
        |ids| anyhow::Ok(needs.text.decode(ids)?.replace(|c: char| !c.is_ascii_graphic(), ""));
    if visible(theirs)?.contains(&visible(ours)?) {
        return Ok(());
    }
    Err(permanent!(
        "the server does not tokenize as {} does, so its ids mean other text: check that it serves that model",
        needs.model.source
    ))
}

/// The key for a model's endpoint. `THINKCAP_API_KEY` does not say which endpoint it is for, so it
/// counts only where the campaign has just one.
pub fn api_key(
    spec: &CampaignSpec,
    model: &Model,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<String>> {
    let Some(address) = model.address() else { return Ok(None) };
    let mut others =
        spec.models.iter().filter(|other| other.address().is_some_and(|other| other != address));
    let name = model.key_variable();
    let Some(key) = variable(&name) else {
        return Ok(variable(ONLY_KEY).filter(|_| others.next().is_none()));
    };
    match others.find(|other| other.key_variable() == name) {
        Some(other) => Err(permanent!(
            "{name} could also be the key of model {}; rename one of them",
            other.name
        )),
        None => Ok(Some(key)),
    }
}
